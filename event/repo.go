package event

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// remoteRepo matches the URLs and the [USER@]HOST:PATH form of git. Whatever else names a repository is a local path.
var remoteRepo = regexp.MustCompile(`^((https?|ssh|git)://|\w[\w.-]*(@\w[\w.-]*)?:/?[^:/])`)

// Folder returns the workspace, or else the repository if that is on the worker's host.
func (s Settings) Folder() string {
	if remoteRepo.MatchString(s.Repo) {
		return s.Workspace
	}
	return cmp.Or(s.Workspace, strings.TrimPrefix(s.Repo, "file://"))
}

// ResolveFolder makes a relative Folder absolute.
func (s *Settings) ResolveFolder() (err error) {
	switch folder := s.Folder(); {
	case s.Workspace != "":
		s.Workspace, err = filepath.Abs(folder)
	case folder != "" && !strings.Contains(s.Repo, "://"):
		s.Repo, err = filepath.Abs(folder)
	}
	return err
}

// passwordBeforeHost matches USER:PASSWORD@ at the start of an address without a scheme.
var passwordBeforeHost = regexp.MustCompile(`^[^/@:]*:[^/@]*@.*:`)

// holdsLogin reports whether a repository's address may hold a secret. Over HTTP a token can be the user's name.
func holdsLogin(repo string) bool {
	if !strings.Contains(repo, "://") {
		return passwordBeforeHost.MatchString(repo)
	}
	address, err := url.Parse(repo)
	if err != nil {
		return true
	}
	_, password := address.User.Password()
	return password || address.RawQuery != "" || address.User != nil && address.Scheme != "ssh"
}
