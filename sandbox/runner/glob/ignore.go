package glob

import (
	"slices"
	"strings"
)

// rule is one line of a .gitignore.
type rule struct {
	pattern pattern
	// depth is how many leading names of a path lead to the rule's own directory.
	depth            int
	negated, dirOnly bool
}

// Rules are the ignore rules in force in a directory. Later ones win.
type Rules []rule

// With returns the rules followed by those of an ignore file that lies depth directories down. It reads as git does,
// which knows UTF-8 alone: a file that git cannot read ignores nothing here either.
func (rules Rules) With(content []byte, depth int) Rules {
	rules = slices.Clip(rules)
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		glob := strings.TrimRight(line, " \r\n")
		if strings.HasSuffix(glob, `\`) && strings.HasPrefix(line[len(glob):], " ") {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		r := rule{depth: depth}
		glob, r.negated = strings.CutPrefix(glob, "!")
		glob, r.dirOnly = strings.CutSuffix(glob, "/")
		r.pattern = newPattern(glob)
		rules = append(rules, r)
	}
	return rules
}

// Ignore takes a path split at its slashes.
func (rules Rules) Ignore(names []string, isDir bool) bool {
	for _, r := range slices.Backward(rules) {
		if (isDir || !r.dirOnly) && r.pattern.matches(names[r.depth:]) {
			return !r.negated
		}
	}
	return false
}
