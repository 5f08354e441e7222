package sandbox

import "syscall"

func identify(path string) (identity, error) {
	var stat syscall.Stat_t
	err := syscall.Lstat(path, &stat)
	return identity{Inode: stat.Ino, Born: stat.Birthtimespec.Nano()}, err
}
