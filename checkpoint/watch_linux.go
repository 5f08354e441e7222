package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	watchMask = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB |
		unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
	// maxDirty bounds what is remembered for a tracker. Past it a full scan is no slower.
	maxDirty = 20_000
)

// notifier is the process's one inotify instance: a user may have as few as 128. No goroutine reads it. The
// kernel queues an event before the write returns, so a snapshot that empties the queue has seen every write.
var notifier = inotify{fd: -1, watches: map[int]map[*watcher]string{}}

type inotify struct {
	mu sync.Mutex
	fd int
	// watches says for each watch descriptor who watches it, and under which path.
	watches map[int]map[*watcher]string
	buffer  [64 << 10]byte
}

// watcher learns which paths of one workspace may have changed. A nil watcher watches nothing.
type watcher struct {
	dirty map[string]bool
	// lost means that events were missed since the last drain, and blind that they always will be.
	lost, blind bool
}

func newWatcher() *watcher { return &watcher{dirty: map[string]bool{}} }

// add watches one folder of a workspace. It must come before the folder is read.
func (w *watcher) add(workspace, dir string) {
	if w == nil {
		return
	}
	path := workspace + "/" + dir
	remote := dir == "." && changesRemotely(path)
	notifier.mu.Lock()
	defer notifier.mu.Unlock()
	if w.blind {
		return
	}
	err := notifier.add(w, path, dir)
	switch {
	case remote || err != nil && !unreachable(err) && !errors.Is(err, fs.ErrPermission):
		// Watches have run out, most likely. Giving ours back lets smaller workspaces have theirs.
		w.blind = true
		notifier.release(w)
	case err != nil:
		w.lost = true
	}
}

// changesRemotely reports whether a file system can change without this kernel's knowledge.
func changesRemotely(path string) bool {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return false
	}
	switch stat.Type {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC:
		return true
	}
	return false
}

// drain returns the paths touched since the last call, and whether those are all.
func (w *watcher) drain() (paths map[string]bool, complete bool) {
	if w == nil {
		return nil, false
	}
	notifier.mu.Lock()
	defer notifier.mu.Unlock()
	notifier.dispatchQueued()
	paths, complete = w.dirty, !w.lost && !w.blind
	w.dirty, w.lost = map[string]bool{}, false
	return paths, complete
}

func (w *watcher) close() {
	notifier.mu.Lock()
	defer notifier.mu.Unlock()
	notifier.release(w)
}

func (w *watcher) note(dir, name string, mask uint32) {
	switch {
	case name == "":
		// What befalls a folder itself is also told to its parent, which the workspace does not have.
		w.lost = w.lost || dir == "." && mask&unix.IN_ATTRIB == 0 || mask&unix.IN_UNMOUNT != 0
	case len(w.dirty) >= maxDirty:
		w.lost = true
	default:
		w.dirty[join(dir, name)] = true
	}
}

func (n *inotify) add(w *watcher, path, dir string) (err error) {
	if n.fd < 0 {
		if n.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
			return err
		}
	}
	watch, err := unix.InotifyAddWatch(n.fd, path, watchMask)
	if err != nil {
		return err
	}
	if n.watches[watch] == nil {
		n.watches[watch] = map[*watcher]string{}
	}
	n.watches[watch][w] = dir
	return nil
}

func (n *inotify) release(w *watcher) {
	for watch, watchers := range n.watches {
		if delete(watchers, w); len(watchers) == 0 {
			delete(n.watches, watch)
			_, _ = unix.InotifyRmWatch(n.fd, uint32(watch))
		}
	}
}

// dispatchQueued hands out what is queued now, and no more: a busy process could keep the queue filled for ever.
func (n *inotify) dispatchQueued() {
	if n.fd < 0 {
		return
	}
	queued, err := unix.IoctlGetUint32(n.fd, unix.TIOCINQ)
	for left, size := int(queued), 0; err == nil && left > 0; left -= size {
		if size, err = unix.Read(n.fd, n.buffer[:]); err == nil {
			n.dispatch(n.buffer[:size])
		}
	}
	if err != nil {
		n.loseAll()
	}
}

func (n *inotify) dispatch(events []byte) {
	for len(events) > 0 {
		watch := int(int32(binary.NativeEndian.Uint32(events)))
		mask := binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		events = events[end:]
		for w, dir := range n.watches[watch] {
			w.note(dir, name, mask)
		}
		switch {
		case mask&unix.IN_Q_OVERFLOW != 0:
			n.loseAll()
		case mask&unix.IN_IGNORED != 0:
			delete(n.watches, watch)
		}
	}
}

func (n *inotify) loseAll() {
	for _, watchers := range n.watches {
		for w := range watchers {
			w.lost = true
		}
	}
}
