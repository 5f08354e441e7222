// Package journal remembers which commands have begun, and what came of them.
//
// Only the fact that a command begins is synced. A record that a power cut loses makes an outcome unknown, and
// never runs a command twice.
package journal

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

// The file of starts grows by blocks of zeros, so that most syncs write one page and no metadata.
const blockSize = 16 << 10

type digest [16]byte

func digestOf(key string) digest {
	sum := sha256.Sum256([]byte(key))
	return digest(sum[:len(digest{})])
}

// Journal is a folder that one runner has locked. It is safe for concurrent use.
type Journal struct {
	dir    string
	mu     sync.Mutex
	starts *os.File
	begun  map[digest]struct{}
	next   int64
}

// Open reads the journal in dir, once no other runner holds it.
func Open(dir string) (*Journal, error) {
	starts, err := os.OpenFile(filepath.Join(dir, "starts"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	j := &Journal{dir: dir, starts: starts, begun: map[digest]struct{}{}}
	if err := j.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("open the journal: %w", err), starts.Close())
	}
	return j, nil
}

func (j *Journal) load() error {
	if err := syscall.Flock(int(j.starts.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	data, err := io.ReadAll(j.starts)
	if err != nil {
		return err
	}
	for slot := range slices.Chunk(data, len(digest{})) {
		if len(slot) < len(digest{}) || digest(slot) == (digest{}) {
			break
		}
		j.begun[digest(slot)] = struct{}{}
		j.next += int64(len(slot))
	}
	dir, err := os.Open(j.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// Begun reports whether the command under key may have started.
func (j *Journal) Begun(key string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	_, begun := j.begun[digestOf(key)]
	return begun
}

// Begin notes durably that the command under key starts. If it fails, the command must not start.
func (j *Journal) Begin(key string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	sum := digestOf(key)
	entry := sum[:]
	if j.next%blockSize == 0 {
		entry = append(make([]byte, 0, blockSize), entry...)[:blockSize]
	}
	_, err := j.starts.WriteAt(entry, j.next)
	if err == nil {
		err = syncData(j.starts)
	}
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	j.begun[sum] = struct{}{}
	j.next += int64(len(sum))
	return nil
}

// Kind is a sort of record.
type Kind string

// The sorts of record.
const (
	Result   Kind = "result"   // what a command returned
	Progress Kind = "progress" // what a job has printed that nobody has collected
	Shell    Kind = "shell"    // what a shell carries over
)

func (j *Journal) path(kind Kind, key string) string {
	return filepath.Join(j.dir, fmt.Sprintf("%x.%s", digestOf(key), kind))
}

// Put stores a record. Those that change are replaced atomically; a half-written Result reads as missing.
func (j *Journal) Put(kind Kind, key string, record any) error {
	frame, err := wire.Encode(record)
	if err != nil {
		return err
	}
	path := j.path(kind, key)
	if kind == Result {
		return os.WriteFile(path, frame, 0o600)
	}
	if err := os.WriteFile(path+".new", frame, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Get reads a record, and reports whether it was there and whole.
func (j *Journal) Get(kind Kind, key string, record any) bool {
	frame, err := os.ReadFile(j.path(kind, key))
	return err == nil && wire.Decode(frame, record) == nil
}
