package sandbox

import (
	"io/fs"
	"os"
)

// RemoveAll also removes read-only folders, such as Go's module cache, and follows no link out of dir.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // the removal below names what is left
		}
		return nil
	})
	return os.RemoveAll(dir)
}
