package sandbox

import "golang.org/x/sys/unix"

func identify(path string) (identity, error) {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME|unix.STATX_CTIME, &stat)
	born := stat.Btime
	if stat.Mask&unix.STATX_BTIME == 0 {
		born = stat.Ctime // any change then counts as a replacement, which errs on the safe side
	}
	return identity{Inode: stat.Ino, Born: born.Sec*1e9 + int64(born.Nsec)}, err
}
