package checkpoint

import (
	"io/fs"
	"syscall"
	"time"
)

// stamp changes whenever a file does. Changed is the inode's change time, which no program can set back.
type stamp struct {
	Inode             uint64
	Modified, Changed int64
}

func stampOf(info fs.FileInfo) stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return stamp{Inode: stat.Ino, Modified: info.ModTime().UnixNano(), Changed: changeTime(stat).Nano()}
}

// settled returns the stamp if it was old when the file was read, and else nothing: a second write within one
// tick of the file system's clock would leave the stamp as it is.
func (s stamp) settled(readAt time.Time) stamp {
	tick := 50 * time.Millisecond
	if s.Changed%int64(time.Millisecond) == 0 {
		tick = 3 * time.Second // FAT counts in twos
	}
	if readAt.Sub(time.Unix(0, s.Changed)) < tick {
		return stamp{}
	}
	return s
}

func hasOtherNames(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }
