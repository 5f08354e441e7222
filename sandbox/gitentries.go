package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// gitEntry is one setting of a repository, with its key as `git config --list` spells it.
type gitEntry struct{ key, value string }

// harmlessKeys are the settings known to name no program and no further configuration.
var harmlessKeys = regexp.MustCompile(`^(` +
	`core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|safecrlf|` +
	`quotepath|sparsecheckout|sparsecheckoutcone|untrackedcache)|` +
	`(advice|branch|color|commit|extensions|fetch|index|log|pack|pull|push|rebase|rerere|status|tag|user)\..+|` +
	`remote\..+\.(url|pushurl|fetch|push|mirror|prune|tagopt|promisor|partialclonefilter|gh-resolved)|` +
	`submodule\.(.+\.)?(url|active|branch|recurse)|` +
	`gc\.auto|init\.defaultbranch|lfs\.repositoryformatversion|merge\.(ff|conflictstyle)|safe\.directory` +
	`)$`)

// harmless reports whether the host's git may obey the entry. gitDir is relative to the folder that is shared.
func (e gitEntry) harmless(gitDir string) bool {
	if e.key == "core.worktree" { // every submodule has one
		return filepath.IsLocal(resolve(gitDir, e.value))
	}
	return harmlessKeys.MatchString(e.key)
}

var gitQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// String returns the entry as a section of a configuration file.
func (e gitEntry) String() string {
	dot := strings.LastIndexByte(e.key, '.')
	section, subsection, nested := strings.Cut(e.key[:max(dot, 0)], ".")
	if nested {
		section += ` "` + gitQuoter.Replace(subsection) + `"`
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, e.key[dot+1:], gitQuoter.Replace(e.value))
}

var entriesCache, _ = lru.New[string, []gitEntry](256)

// parseGitConfig has git list a configuration as far as git can read it. Without a git, nothing obeys any of it.
func parseGitConfig(ctx context.Context, text []byte) ([]gitEntry, error) {
	key := digest(string(text))
	if entries, cached := entriesCache.Get(key); cached {
		return entries, nil
	}
	cmd := exec.CommandContext(ctx, "git", "config", "--file", "-", "--no-includes", "--list", "-z")
	cmd.Dir, cmd.Env, cmd.Stdin = "/", []string{}, bytes.NewReader(text)
	listing, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrNotFound) && cmd.ProcessState.ExitCode() < 0 {
		return nil, fmt.Errorf("read a repository's configuration: %w", err)
	}
	var entries []gitEntry
	for line := range strings.SplitSeq(string(listing), "\x00") {
		if key, value, hasValue := strings.Cut(line, "\n"); hasValue {
			entries = append(entries, gitEntry{key, value})
		} else if key != "" {
			entries = append(entries, gitEntry{key, "true"})
		}
	}
	entriesCache.Add(key, entries)
	return entries, nil
}
