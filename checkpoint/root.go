package checkpoint

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// An os.Root follows symlinks that stay inside it, and the sandbox can plant one at any moment, to .git for
// instance. So each name is opened by itself, and must turn out to be what Lstat saw there.

var (
	errSwapped  = errors.New("not the plain file or folder that was expected")
	errTooLarge = errors.New(reasonTooLarge)
)

// enter opens the folder called name in parent.
func enter(parent *os.Root, name string) (*os.Root, error) {
	seen, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errSwapped}
	}
	// The dot makes it an error, not a wait, if a FIFO has taken the folder's place.
	child, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	if opened, err := child.Stat("."); err != nil || !os.SameFile(seen, opened) {
		child.Close()
		return nil, &fs.PathError{Op: "open", Path: name, Err: errSwapped}
	}
	return child, nil
}

// descend opens a folder at any depth.
func descend(root *os.Root, dir string) (*os.Root, error) {
	current := root
	for name := range strings.SplitSeq(dir, "/") {
		next, err := enter(current, name)
		if current != root {
			current.Close()
		}
		if err != nil {
			return nil, err
		}
		current = next
	}
	return current, nil
}

// unreachable reports whether an error means that a path is gone, or that something else is in its way.
func unreachable(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errSwapped) || errors.Is(err, syscall.ENOTDIR)
}

func namesIn(dir *os.Root) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(-1)
}

// readSeen reads the regular file that Lstat saw.
func readSeen(dir *os.Root, name string, seen fs.FileInfo) ([]byte, error) {
	if !seen.Mode().IsRegular() {
		return nil, errSwapped
	}
	if seen.Size() > MaxFileSize {
		return nil, errTooLarge
	}
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !os.SameFile(seen, opened) {
		return nil, errSwapped
	}
	content := bytes.NewBuffer(make([]byte, 0, seen.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(file, MaxFileSize+1)); err != nil {
		return nil, err
	}
	if content.Len() > MaxFileSize {
		return nil, errTooLarge
	}
	return content.Bytes(), nil
}

// readOptional returns the content of a regular file, or nothing.
func readOptional(dir *os.Root, name string) []byte {
	seen, err := dir.Lstat(name)
	if err != nil {
		return nil
	}
	content, _ := readSeen(dir, name, seen)
	return content
}

// install puts a file or symlink in place atomically. Renaming replaces a link that is there, and never writes
// through it.
func install(dir *os.Root, name string, e entry, content []byte) error {
	draft := ".steady-" + rand.Text()
	var err error
	if e.Kind == symlink {
		err = dir.Symlink(e.Target, draft)
	} else {
		err = writeNew(dir, draft, e.Mode, content)
	}
	if err == nil {
		err = dir.Rename(draft, name)
	}
	if err != nil {
		_ = dir.Remove(draft)
	}
	return err
}

func writeNew(dir *os.Root, name string, mode fs.FileMode, content []byte) error {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// remove deletes a file, a symlink or an empty folder. A folder that still holds something stays.
func remove(dir *os.Root, name string) error {
	err := dir.Remove(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTEMPTY) {
		return nil
	}
	return err
}

// inParent calls do with the folder that holds p.
func inParent(root *os.Root, p string, do func(dir *os.Root, name string) error) error {
	parent, name := split(p)
	dir, err := descend(root, parent)
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(dir, name)
}
