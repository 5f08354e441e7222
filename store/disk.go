package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// draftPrefix starts the name of a file that is being written. Listings leave such files out.
const draftPrefix = ".draft-"

// throughDraft writes data under a passing name, and has publish give it the real one.
func throughDraft(path string, data []byte, write func(*os.File, []byte) error, publish func(draft, path string) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix)
	if err != nil {
		return err
	}
	if err = errors.Join(write(draft, data), draft.Close()); err == nil {
		err = publish(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

// createThroughDraft publishes with a link, which unlike a rename fails where the name is taken.
func createThroughDraft(path string, data []byte) error {
	return throughDraft(path, data, writeSynced, func(draft, path string) error {
		if err := os.Link(draft, path); err != nil {
			return err
		}
		return errors.Join(os.Remove(draft), syncFolder(filepath.Dir(path)))
	})
}

func writeUnsynced(file *os.File, data []byte) error {
	_, err := file.Write(data)
	return err
}

func writeSynced(file *os.File, data []byte) error {
	if err := writeUnsynced(file, data); err != nil {
		return err
	}
	return file.Sync()
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// makeFolder is os.MkdirAll for folders that must outlive a power cut.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = makeFolder(parent); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}
