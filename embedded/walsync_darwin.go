package embedded

import "syscall"

var syncData = syscall.Fsync
