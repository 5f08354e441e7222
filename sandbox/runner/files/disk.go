package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// version is a file as it is at one time. The zero version is a file that does not exist.
type version struct {
	exists bool
	data   []byte
	mode   fs.FileMode
}

// explain words a failure to reach path for the model.
func explain(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist", path)
	}
	return err
}

// openRegular refuses pipes and devices, reading which might never end.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, fmt.Errorf("%s is a directory", path)
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	return file, info, err
}

func readVersion(path string) (version, error) {
	file, info, err := openRegular(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return version{}, nil
	}
	if err != nil {
		return version{}, err
	}
	defer file.Close()
	if info.Size() > MaxFileBytes {
		return version{}, tooLarge(path, info.Size())
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, MaxFileBytes))
	return version{exists: true, data: data.Bytes(), mode: info.Mode()}, err
}

func tooLarge(path string, size int64) error {
	return fmt.Errorf("%s: %d bytes is over the limit of %d MiB for edits; use the shell", path, size, MaxFileBytes>>20)
}

// readEditable reads an existing text file that the caller may write.
func readEditable(path string) (version, error) {
	const writable = 2
	file, err := readVersion(path)
	switch {
	case err != nil:
		return file, err
	case !file.exists:
		return file, explain(path, fs.ErrNotExist)
	case isBinary(file.data):
		return file, fmt.Errorf("%s is binary or UTF-16, so it cannot be edited here; use the shell", path)
	}
	if err := syscall.Access(path, writable); err != nil {
		return file, fmt.Errorf("%s cannot be written: %w", path, err)
	}
	return file, nil
}

// realPath follows symlinks in as much of path as exists, so that an edit changes a link's target and keeps the link.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// missingDirs lists the directories above path that do not exist yet, the deepest first.
func missingDirs(path string) []string {
	var dirs []string
	for dir := filepath.Dir(path); !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// makeParents makes the directories above path, durably.
func makeParents(path string) error {
	dirs := missingDirs(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	for _, dir := range dirs {
		if err := syncDir(filepath.Dir(dir)); err != nil {
			return err
		}
	}
	return nil
}

// writeSynced writes a new file, and lets adjust set its owner and mode before any content is in it.
func writeSynced(path string, adjust func(*os.File) error, parts ...[]byte) error {
	_ = os.Remove(path) // left by a crash, if it is there
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	err = adjust(file)
	for _, part := range parts {
		if err == nil {
			_, err = file.Write(part)
		}
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some shared file systems cannot sync a directory.
	if err := dir.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
