package files

import (
	"path/filepath"
	"slices"
	"strings"
)

type ignoreRule struct {
	pattern pattern
	// depth is how many leading names of a path lead to the rule's own directory.
	depth            int
	negated, dirOnly bool
}

// ignoreRules are the rules in force in a directory. Later ones win.
type ignoreRules []ignoreRule

// with adds the rules in a file, if it can be read.
func (rules ignoreRules) with(path string, depth int) ignoreRules {
	file, _ := readVersion(path)
	rules = slices.Clip(rules)
	for line := range strings.Lines(strings.TrimPrefix(string(file.data), byteOrderMark)) {
		glob := strings.TrimRight(line, " \r\n")
		if strings.HasSuffix(glob, `\`) && strings.HasPrefix(line[len(glob):], " ") {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		rule := ignoreRule{depth: depth}
		glob, rule.negated = strings.CutPrefix(glob, "!")
		glob, rule.dirOnly = strings.CutSuffix(glob, "/")
		rule.pattern = newPattern(glob)
		rules = append(rules, rule)
	}
	return rules
}

// entering returns the rules within dir. A repository inside another has only its own.
func (rules ignoreRules) entering(dir string, depth int, has func(name string) bool) ignoreRules {
	if has(".git") {
		rules = ignoreRules(nil).with(filepath.Join(dir, ".git", "info", "exclude"), depth)
	}
	if has(".gitignore") {
		rules = rules.with(filepath.Join(dir, ".gitignore"), depth)
	}
	return rules
}

func (rules ignoreRules) ignore(names []string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (isDir || !rule.dirOnly) && rule.pattern.matches(names[rule.depth:]) {
			return !rule.negated
		}
	}
	return false
}

// inheritedRules returns the rules that the directories from top down impose on dir, and its path from there.
// Whoever points into an ignored directory wants to see it, so the rules above that one lapse.
func inheritedRules(top, dir string) (rules ignoreRules, names []string) {
	relative, err := filepath.Rel(top, dir)
	if err != nil || relative == "." || !filepath.IsLocal(relative) {
		return nil, nil
	}
	for name := range strings.SplitSeq(relative, "/") {
		rules = rules.entering(top, len(names), func(name string) bool { return exists(filepath.Join(top, name)) })
		top, names = filepath.Join(top, name), append(names, name)
		if rules.ignore(names, true) {
			rules = nil
		}
	}
	return rules, names
}
