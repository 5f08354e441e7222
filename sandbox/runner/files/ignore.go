package files

import (
	"path/filepath"
	"strings"

	"github.com/steadyhands/steadyhands/sandbox/runner/glob"
)

// rulesWithin adds the rules of dir to those from above. A repository inside another has only its own.
func rulesWithin(rules glob.Rules, dir string, depth int, has func(name string) bool) glob.Rules {
	read := func(name string) []byte {
		file, _ := readVersion(filepath.Join(dir, name)) // what cannot be read ignores nothing
		return file.data
	}
	if has(".git") {
		rules = glob.Rules(nil).With(read(".git/info/exclude"), depth)
	}
	if has(".gitignore") {
		rules = rules.With(read(".gitignore"), depth)
	}
	return rules
}

// inheritedRules returns the rules that the directories from top down impose on dir, and its path from there.
// Whoever points into an ignored directory wants to see it, so the rules above that one lapse.
func inheritedRules(top, dir string) (rules glob.Rules, names []string) {
	relative, err := filepath.Rel(top, dir)
	if err != nil || relative == "." || !filepath.IsLocal(relative) {
		return nil, nil
	}
	for name := range strings.SplitSeq(relative, "/") {
		rules = rulesWithin(rules, top, len(names), func(name string) bool { return exists(filepath.Join(top, name)) })
		top, names = filepath.Join(top, name), append(names, name)
		if rules.Ignore(names, true) {
			rules = nil
		}
	}
	return rules, names
}
