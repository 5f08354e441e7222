package files

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func (env Env) patch(req Request) (proposal, error) {
	p, err := env.proposePatch(req.Text)
	if err != nil {
		return proposal{}, fmt.Errorf("nothing was changed: %w", err)
	}
	return p, nil
}

func (env Env) proposePatch(text string) (proposal, error) {
	patches, err := parsePatch(text)
	if err != nil {
		return proposal{}, err
	}
	var p proposal
	report, seen, size := []string{"The patch is applied."}, map[string]bool{}, 0
	for _, file := range patches {
		edits, done, err := env.patchFile(file)
		if err != nil {
			return proposal{}, err
		}
		for _, edit := range edits {
			if seen[edit.path] {
				return proposal{}, fmt.Errorf("the patch names %s twice; put its hunks in one section", edit.path)
			}
			seen[edit.path] = true
			size += len(edit.before.data)
		}
		if size > 2*MaxFileBytes {
			return proposal{}, fmt.Errorf("the files of one patch may take %d MiB together; split it", 2*MaxFileBytes>>20)
		}
		p.files, report = append(p.files, edits...), append(report, done)
	}
	p.text = strings.Join(report, "\n")
	return p, nil
}

// patchFile works out one section's edits, and a line that reports them.
func (env Env) patchFile(p filePatch) (edits []fileEdit, done string, err error) {
	if p.marker == addMarker {
		var data []byte
		for _, line := range p.hunks[0].without('-') {
			data = append(append(data, line...), '\n')
		}
		edit, err := env.addition(p.path, version{exists: true, data: data})
		return []fileEdit{edit}, "added " + p.path, err
	}
	path, err := env.inWorkspace(p.path)
	if err != nil {
		return nil, "", err
	}
	if p.marker == deleteMarker {
		edit, err := env.deletion(p.path, path)
		return []fileEdit{edit}, "deleted " + p.path, err
	}
	before, err := readEditable(path)
	if err != nil {
		return nil, "", err
	}
	after := before
	if after.data, err = env.applyHunks(before.data, p.hunks); err != nil {
		return nil, "", fmt.Errorf("%s: %w", p.path, err)
	}
	if p.moveTo == "" || filepath.Clean(p.moveTo) == filepath.Clean(p.path) {
		if bytes.Equal(before.data, after.data) {
			return nil, "", fmt.Errorf("%s: its hunks change nothing", p.path)
		}
		return []fileEdit{{path: path, before: before, after: after}}, "updated " + p.path, nil
	}
	arrival, arrivalErr := env.addition(p.moveTo, after)
	departure, err := env.deletion(p.path, path)
	return []fileEdit{arrival, departure}, "moved " + p.path + " to " + p.moveTo, errors.Join(arrivalErr, err)
}

func (env Env) inWorkspace(name string) (string, error) {
	path := realPath(resolveIn(env.Workspace, name))
	if relative, err := filepath.Rel(realPath(env.Workspace), path); err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s is outside the workspace", name)
	}
	return path, nil
}

func (env Env) addition(name string, content version) (fileEdit, error) {
	path, err := env.inWorkspace(name)
	if err == nil && exists(path) {
		err = fmt.Errorf("%s exists already; update it instead", name)
	}
	return fileEdit{path: path, after: content}, err
}

func (env Env) deletion(name, path string) (fileEdit, error) {
	info, err := os.Lstat(resolveIn(env.Workspace, name))
	if err != nil {
		return fileEdit{}, explain(name, err)
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		return fileEdit{}, fmt.Errorf("%s is a symlink; move or delete it with the shell", name)
	}
	before, err := readVersion(path)
	return fileEdit{path: path, before: before}, err
}
