package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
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
// appears whole or not at all, and one that Clone has made already is left as it is.
func Clone(ctx context.Context, repo, commit, dir string) (string, error) {
	source, client, err := parseSource(repo)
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
	start, err := cloneAtomically(ctx, client, source, commit, dir)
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

// parseSource returns repo without credentials, and a git that has them.
func parseSource(repo string) (string, git, error) {
	if repo == "" || strings.HasPrefix(repo, "-") || remoteHelper.MatchString(repo) {
		return "", git{}, errors.New("the repository must be a path, or an https, http, ssh, git or file URL")
	}
	if !strings.Contains(repo, "://") {
		if host, _, ok := strings.Cut(repo, ":"); ok && !strings.Contains(host, "/") {
			return repo, git{}, nil // ssh, written as HOST:PATH
		}
		local, err := filepath.Abs(repo)
		return local, git{}, err
	}
	address, err := url.Parse(repo)
	if err != nil || !cloneProtocol.MatchString(address.Scheme) {
		// The parser's own error would repeat a password.
		return "", git{}, errors.New("the repository's URL is not a valid https, http, ssh, git or file URL")
	}
	user := address.User
	switch {
	case user == nil:
		return repo, git{}, nil
	case !strings.HasPrefix(address.Scheme, "http"):
		address.User = url.User(user.Username())
		return address.String(), git{}, nil
	}
	address.User = nil
	return address.String(), withCredentials(address.Scheme+"://"+address.Host, user), nil
}

// withCredentials hands a login to one server through the environment, so that it is in no argument or file.
func withCredentials(server string, user *url.Userinfo) git {
	const helper = `!f() { printf 'username=%s\npassword=%s\n' "$STEADY_GIT_USER" "$STEADY_GIT_PASSWORD"; }; f`
	password, _ := user.Password()
	return git{
		// The empty helper switches off the user's own, which would save the login.
		options: []string{"-c", "credential.helper=", "-c", "credential." + server + ".helper=" + helper},
		env:     []string{"STEADY_GIT_USER=" + user.Username(), "STEADY_GIT_PASSWORD=" + password},
	}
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
