package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// tree is a folder's files by their relative paths.
type tree = map[string]string

func newEnv(t testing.TB, content tree) Env {
	env := Env{State: t.TempDir(), Workspace: realPath(t.TempDir())}
	write(t, env, content)
	return env
}

func write(t testing.TB, env Env, content tree) {
	for name, text := range content {
		path := filepath.Join(env.Workspace, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
}

func contents(t require.TestingT, env Env) tree {
	content := tree{}
	require.NoError(t, fs.WalkDir(os.DirFS(env.Workspace), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, err := os.ReadFile(filepath.Join(env.Workspace, name))
			content[name] = string(data)
			return err
		}
		return err
	}))
	return content
}

func succeed(t require.TestingT, env Env, req Request) Response {
	response := Do(env, req)
	require.False(t, response.Failed, response.Text)
	return response
}

func fail(t require.TestingT, env Env, req Request) string {
	response := Do(env, req)
	require.True(t, response.Failed, response.Text)
	return response.Text
}

func replacing(old, text string) Request {
	return Request{Op: OpReplace, Path: "f", Old: old, Text: text}
}

func inserting(line int, text string) Request {
	return Request{Op: OpInsert, Path: "f", Line: line, Text: text}
}

func patching(body string) Request {
	return Request{Op: OpPatch, Text: beginMarker + "\n" + body + "\n" + endMarker}
}

var undoing = Request{Op: OpUndo, Path: "f"}
