package checkpoint

import (
	"strings"

	"github.com/steadyhands/steadyhands/sandbox/runner/glob"
)

const ignoreFile = ".gitignore"

// scope holds the rules for what is directly in one folder.
type scope struct {
	dir string
	// depth counts the names in dir.
	depth int
	rules glob.Rules
	// repo is the innermost repository around the folder, if any.
	repo *repo
	// hidden is set in an ignored folder that is entered only for the files that git tracks there.
	hidden bool
}

// child returns the scope of a folder in this one, before its own rules are read.
func (s *scope) child(dir string, hidden bool) *scope {
	return &scope{dir: dir, depth: s.depth + 1, rules: s.rules, repo: s.repo, hidden: hidden}
}

func (s *scope) addRules(content []byte) { s.rules = s.rules.With(content, s.depth) }

func (s *scope) ignores(p string, isFolder bool) bool {
	return s.hidden || len(s.rules) > 0 && s.rules.Ignore(strings.Split(p, "/"), isFolder)
}

// within returns a path relative to a folder above it.
func within(dir, p string) string {
	if dir == "." {
		return p
	}
	return p[len(dir)+1:]
}
