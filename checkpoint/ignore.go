package checkpoint

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const ignoreFile = ".gitignore"

// pattern is one line of a .gitignore.
type pattern struct {
	glob string
	// anchored patterns match a whole path, the others a name at any depth.
	anchored, foldersOnly, negated bool
}

// toGlob bridges the two dialects: git has no braces, and doublestar no named classes.
var toGlob = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
	"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9")

// parsePatterns reads as git does, which knows UTF-8 alone: a file that git cannot read ignores nothing here either.
func parsePatterns(content []byte) []pattern {
	var patterns []pattern
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		line = strings.TrimRight(line, "\r\n")
		glob := strings.TrimRight(line, " ")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		var p pattern
		glob, p.negated = strings.CutPrefix(glob, "!")
		glob, p.foldersOnly = strings.CutSuffix(glob, "/")
		p.anchored = strings.Contains(glob, "/")
		if strings.HasSuffix(glob, "/**") {
			glob += "/*" // what is in the folder, not the folder
		}
		if p.glob = toGlob.Replace(strings.TrimPrefix(glob, "/")); doublestar.ValidatePattern(p.glob) {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

func (p pattern) matches(relative string, isFolder bool) bool {
	if !p.anchored {
		_, relative = split(relative)
	}
	return (isFolder || !p.foldersOnly) && doublestar.MatchUnvalidated(p.glob, relative)
}

// scope holds the rules for what is directly in one folder.
type scope struct {
	dir      string
	parent   *scope
	patterns []pattern
	// repo is the innermost repository around the folder, if any.
	repo *repo
	// hidden is set in an ignored folder that is entered only for the files that git tracks there.
	hidden bool
}

// ignores gives the last word to the last pattern of the innermost file that has a match.
func (s *scope) ignores(p string, isFolder bool) bool {
	if s.hidden {
		return true
	}
	for ; s != nil; s = s.parent {
		for _, pattern := range slices.Backward(s.patterns) {
			if pattern.matches(within(s.dir, p), isFolder) {
				return !pattern.negated
			}
		}
	}
	return false
}

// within returns a path relative to a folder above it.
func within(dir, p string) string {
	if dir == "." {
		return p
	}
	return p[len(dir)+1:]
}
