package rig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

// At returns the same user in another folder.
func (u *User) At(folder string) *User {
	other := *u
	other.Workspace = folder
	return &other
}

// Git runs the host's git in the workspace, without the configuration of whoever runs the tests.
func (u *User) Git(args ...string) string {
	u.T.Helper()
	command := u.Command(testenv.Program(u.T, "git"), append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	command.Env = append(command.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := command.CombinedOutput()
	require.NoError(u.T, err, "git %v: %s", args, output)
	return strings.TrimSpace(string(output))
}

// CommitFiles writes files and commits all that the workspace holds, in a new repository if need be.
func (u *User) CommitFiles(subject string, files map[string]string) {
	u.T.Helper()
	for name, content := range files {
		u.Write(name, content)
	}
	u.Git("init", "--quiet")
	u.Git("add", "--all")
	u.Git("commit", "--quiet", "--message", subject)
}

// Tree maps the path of each regular file in the workspace to its content. It does not enter a folder called .git.
func (u *User) Tree() map[string]string {
	u.T.Helper()
	files := map[string]string{}
	require.NoError(u.T, fs.WalkDir(os.DirFS(u.Workspace), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist) && path != ".": // a running server has just removed it
		case err != nil:
			return err
		case path != "." && filepath.Base(path) == ".git":
			return fs.SkipDir
		case entry.Type().IsRegular():
			files[path] = u.Read(path)
		}
		return nil
	}))
	return files
}

// AwaitContent waits until a file of the workspace has a content.
func (u *User) AwaitContent(name, content string) {
	u.T.Helper()
	Until(u.T, name+" to be written", func() bool { return u.Read(name) == content })
}
