// Package glob matches paths as git does, for the search tools and for checkpoints.
package glob

import (
	"fmt"
	"path"
	"strings"
)

// pattern is a glob, split at its slashes.
type pattern []string

// newPattern reads a glob as .gitignore does: one with no slash matches at any depth.
func newPattern(glob string) pattern {
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	if strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	return strings.Split(respellClasses(strings.TrimPrefix(glob, "/")), "/")
}

// matches takes a path split at its slashes. It goes back only to the latest **, so no pattern makes it slow.
func (p pattern) matches(names []string) bool {
	if len(p) == 2 && p[0] == "**" {
		return matchName(p[1], names[len(names)-1])
	}
	at, star, resume := 0, -1, 0
	for i := 0; i < len(names); {
		switch {
		case at < len(p) && p[at] == "**":
			star, resume = at, i
			at++
		case at < len(p) && matchName(p[at], names[i]):
			at, i = at+1, i+1
		case star >= 0:
			resume++
			at, i = star+1, resume
		default:
			return false
		}
	}
	return at == len(p)
}

func matchName(glob, name string) bool {
	// Most names fail on the glob's literal ending, which is far cheaper to compare.
	if !strings.HasSuffix(name, glob[strings.LastIndexAny(glob, `*?]\`)+1:]) {
		return false
	}
	matched, _ := path.Match(glob, name) // as in git, a malformed glob matches nothing
	return matched
}

// Set is a glob with its braces spelt out.
type Set []pattern

// Parse reads a glob that a person or a model wrote. Unlike a line of .gitignore, it may hold braces or begin with "./".
func Parse(glob string) (Set, error) {
	const mostAlternatives = 256
	var all Set
	for todo := []string{glob}; len(todo) > 0; {
		next := todo[0]
		todo = todo[1:]
		if head, choices, tail, found := cutBraces(next); found {
			for choice := range strings.SplitSeq(choices, ",") {
				todo = append(todo, head+choice+tail)
			}
		} else if _, err := path.Match(respellClasses(next), ""); err != nil {
			return nil, fmt.Errorf("%q is not a valid glob: %w", glob, err)
		} else if rest, found := strings.CutPrefix(next, "./"); found {
			all = append(all, newPattern("/"+rest))
		} else {
			all = append(all, newPattern(next))
		}
		if len(all)+len(todo) > mostAlternatives {
			return nil, fmt.Errorf("the glob has more than %d alternatives", mostAlternatives)
		}
	}
	return all, nil
}

// cutBraces splits a glob around its first innermost pair of braces.
func cutBraces(glob string) (head, choices, tail string, found bool) {
	before, tail, closed := strings.Cut(glob, "}")
	open := strings.LastIndexByte(before, '{')
	if !closed || open < 0 {
		return "", "", "", false
	}
	return before[:open], before[open+1:], tail, true
}

// Matches takes a path split at its slashes.
func (s Set) Matches(names []string) bool {
	for _, p := range s {
		if p.matches(names) {
			return true
		}
	}
	return false
}
