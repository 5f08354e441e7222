package files

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// splice takes one file from one version to another. It holds only the bytes that differ, so that journalling a
// small edit of a large file is cheap.
type splice struct {
	Path    string      `json:"path"`
	Offset  int         `json:"offset"`
	Removed []byte      `json:"removed,omitempty"`
	Added   []byte      `json:"added,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"` // 0 leaves a new file's to the umask
	// Before and After are the versions' fingerprints.
	Before string `json:"before"`
	After  string `json:"after"`
	// UndoBefore and UndoAfter name the record that undo takes back in each version.
	UndoBefore string `json:"undo_before,omitempty"`
	UndoAfter  string `json:"undo_after,omitempty"`
}

const absent = "absent"

// fingerprint tells versions apart. Two checksums that processors compute in hardware are enough against accidents.
func (v version) fingerprint() string {
	if !v.exists {
		return absent
	}
	return fmt.Sprintf("%d-%08x%08x", len(v.data), crc32.ChecksumIEEE(v.data), crc32.Checksum(v.data, crc32.MakeTable(crc32.Castagnoli)))
}

func newSplice(path string, before, after version) splice {
	head, tail := commonEnds(before.data, after.data)
	mode := after.mode
	if before.exists {
		mode = before.mode
	}
	return splice{
		Path: path, Offset: head, Mode: mode,
		Removed: before.data[head : len(before.data)-tail], Added: after.data[head : len(after.data)-tail],
		Before: before.fingerprint(), After: after.fingerprint(),
	}
}

func (s splice) reversed() splice {
	s.Removed, s.Added = s.Added, s.Removed
	s.Before, s.After = s.After, s.Before
	s.UndoBefore, s.UndoAfter = s.UndoAfter, s.UndoBefore
	return s
}

// parts returns the pieces of the new content, given the old.
func (s splice) parts(before []byte) [][]byte {
	return [][]byte{before[:s.Offset], s.Added, before[s.Offset+len(s.Removed):]}
}

// staging is beside the file, as a rename needs, and the same after a crash, so that none is left behind.
func (s splice) staging() string {
	return filepath.Join(filepath.Dir(s.Path), ".steady-"+digest(filepath.Base(s.Path))+".tmp")
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:12])
}

// stage writes the new content where publish finds it.
func (s splice) stage(before []byte) error {
	if s.After == absent {
		return nil
	}
	if err := makeParents(s.Path); err != nil {
		return err
	}
	return writeSynced(s.staging(), s.keepOwnerAndMode, s.parts(before)...)
}

func (s splice) keepOwnerAndMode(file *os.File) error {
	if info, err := os.Stat(s.Path); err == nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // only root may keep another user's
	}
	if s.Mode == 0 {
		return nil
	}
	return file.Chmod(s.Mode)
}

func (s splice) publish() error {
	var err error
	if s.After == absent {
		err = os.Remove(s.Path)
	} else {
		err = os.Rename(s.staging(), s.Path)
	}
	if err != nil {
		return err
	}
	return syncDir(filepath.Dir(s.Path))
}
