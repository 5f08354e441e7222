package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/steadyhands/steadyhands/event"
)

// startFile remembers in a clone which commit it started from.
const startFile = ".git/steadyhands-start"

var (
	commitID      = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})?$`)
	remoteHelper  = regexp.MustCompile(`^[A-Za-z0-9+.-]*::`)
	cloneProtocol = regexp.MustCompile(`^(file|git|https?|ssh)$`)
)

// Clone copies a repository, given as a path or URL, into dir at a commit, or at its HEAD if commit is "". It
// returns the commit, which is "" for a repository that has none. Uncommitted changes stay behind. The folder
// appears whole or not at all, and one that Clone has made already is left as it is. Env is git's whole
// environment, by which it finds the user's configuration, credential helper and SSH agent.
func Clone(ctx context.Context, repo, commit, dir string, env map[string]string) (string, error) {
	source, err := parseSource(repo)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(commit, "-") {
		return "", fmt.Errorf("%q is not a commit", commit)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	if start, ok := startOf(dir); ok {
		return start, nil
	}
	start, err := cloneAtomically(ctx, git{env: env}, source, commit, dir)
	if err != nil {
		if start, ok := startOf(dir); ok {
			return start, nil // Another attempt was quicker.
		}
		return "", fmt.Errorf("clone %s: %w", source, err)
	}
	return start, nil
}

func startOf(dir string) (string, bool) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", false
	}
	defer root.Close()
	start, ok := strings.CutSuffix(string(readOptional(root, startFile)), "\n")
	return start, ok && commitID.MatchString(start)
}

// parseSource returns repo as git takes it in any folder.
func parseSource(repo string) (string, error) {
	if repo == "" || strings.HasPrefix(repo, "-") || remoteHelper.MatchString(repo) {
		return "", errors.New("the repository must be a path, or an https, http, ssh, git or file URL")
	}
	if err := (event.Settings{Repo: repo}).Validate(); err != nil {
		return "", err
	}
	scheme, _, isURL := strings.Cut(repo, "://")
	host, _, hasColon := strings.Cut(repo, ":")
	switch {
	case isURL && !cloneProtocol.MatchString(scheme):
		return "", errors.New("the repository's URL is not a valid https, http, ssh, git or file URL")
	case isURL, hasColon && !strings.Contains(host, "/"): // the latter is ssh, written as HOST:PATH
		return repo, nil
	}
	return filepath.Abs(repo)
}

func cloneAtomically(ctx context.Context, client git, source, commit, dir string) (start string, err error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the folder for the copy is in use: %w", err)
	}
	if client.dir, err = os.MkdirTemp(filepath.Dir(dir), ".clone-"); err != nil {
		return "", err
	}
	defer os.RemoveAll(client.dir)
	// Unlike a local clone, this shares no file with the source.
	if _, err := client.run(ctx, "clone", "--quiet", "--no-local", "--no-checkout", "--origin=origin", "--", source, "copy"); err != nil {
		return "", err
	}
	client.dir = filepath.Join(client.dir, "copy")
	if start, err = checkOut(ctx, client, commit); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(client.dir, startFile), []byte(start+"\n"), 0o600); err != nil {
		return "", err
	}
	return start, os.Rename(client.dir, dir)
}

func checkOut(ctx context.Context, client git, commit string) (string, error) {
	resolve := func(name string) string {
		id, _ := client.run(ctx, "rev-parse", "--verify", "--quiet", name+"^{commit}")
		return strings.TrimSpace(string(id))
	}
	if commit == "" {
		if commit = resolve("HEAD"); commit == "" {
			return "", ctx.Err()
		}
	} else if id := resolve(commit); id != "" {
		commit = id
	} else if _, err := client.run(ctx, "fetch", "--quiet", "origin", commit); err != nil {
		return "", fmt.Errorf("the repository has no commit %q: %w", commit, err)
	} else {
		commit = resolve("FETCH_HEAD")
	}
	_, err := client.run(ctx, "reset", "--quiet", "--hard", commit)
	return commit, err
}
