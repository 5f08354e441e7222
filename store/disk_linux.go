package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// createFile writes a file that has no name until it is whole, so that even kill -9 leaves nothing behind.
// That takes O_TMPFILE, which NFS lacks, and /proc.
func createFile(path string, data []byte) error {
	fd, err := unix.Open(filepath.Dir(path), unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return createThroughDraft(path, data)
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	if err := writeSynced(file, data); err != nil {
		return err
	}
	err = unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	if errors.Is(err, fs.ErrNotExist) {
		return createThroughDraft(path, data)
	}
	if err != nil {
		return err
	}
	// Without a journal, syncing the folder leaves the file's link count at 0 on disk. The two syncs overlap.
	counted := make(chan error, 1)
	go func() { counted <- file.Sync() }()
	return errors.Join(syncFolder(filepath.Dir(path)), <-counted)
}
