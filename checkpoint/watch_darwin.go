package checkpoint

// watcher never knows what changed here, so that every snapshot compares stamps. FSEvents needs cgo, and kqueue
// a descriptor for every file.
type watcher struct{}

func newWatcher() *watcher { return &watcher{} }

func (*watcher) add(_, _ string) {}

func (*watcher) drain() (paths map[string]bool, complete bool) { return nil, false }

func (*watcher) close() {}
