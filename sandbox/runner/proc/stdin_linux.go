package proc

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
)

type waitKind int

const (
	reading waitKind = iota + 1
	polling
	selecting
	epolling
)

// waitCalls are the system calls in which a thread can wait for a descriptor, by number.
var waitCalls = map[string]map[string]waitKind{
	"amd64": {"0": reading, "19": reading, "275": reading, "7": polling, "271": polling, "23": selecting, "270": selecting,
		"232": epolling, "281": epolling, "441": epolling},
	"arm64": {"63": reading, "65": reading, "76": reading, "73": polling, "72": selecting, "22": epolling, "441": epolling},
}[runtime.GOARCH]

const mostDescriptors = 64

// WaitsOn reports whether a process of p's family is blocked on the pipe, and whether on that alone.
func (p *Process) WaitsOn(pipe *os.File) (waits, alone bool) {
	info, err := pipe.Stat()
	if err != nil {
		return false, false
	}
	name := fmt.Sprintf("pipe:[%d]", info.Sys().(*syscall.Stat_t).Ino)
	for _, pid := range p.Family() {
		for _, thread := range threads(pid) {
			kind, fds := awaited(thread)
			if slices.ContainsFunc(fds, func(fd uint64) bool {
				target, _ := os.Readlink(fmt.Sprintf("%s/fd/%d", thread, fd))
				return target == name
			}) {
				waits, alone = true, alone || len(fds) == 1 && kind != epolling
			}
		}
	}
	return waits, alone
}

// awaited returns the descriptors that a thread is blocked on.
func awaited(thread string) (kind waitKind, fds []uint64) {
	call := fields(thread + "/syscall")
	if len(call) < 3 {
		return 0, nil
	}
	first, _ := strconv.ParseUint(call[1], 0, 64)
	second, _ := strconv.ParseUint(call[2], 0, 64)
	switch kind = waitCalls[call[0]]; kind {
	case reading:
		fds = []uint64{first}
	case polling:
		for pollfd := range slices.Chunk(memory(thread, first, 8*min(second, mostDescriptors)), 8) {
			fds = append(fds, uint64(binary.NativeEndian.Uint32(pollfd)))
		}
	case selecting:
		set := memory(thread, second, mostDescriptors/8)
		for fd := range min(first, uint64(8*len(set))) {
			if set[fd/8]>>(fd%8)&1 == 1 {
				fds = append(fds, fd)
			}
		}
	case epolling:
		words := fields(fmt.Sprintf("%s/fdinfo/%d", thread, first))
		for i := 1; i < len(words); i++ {
			if fd, err := strconv.ParseUint(words[i], 10, 64); err == nil && words[i-1] == "tfd:" {
				fds = append(fds, fd)
			}
		}
	}
	return kind, fds
}

func memory(thread string, address, size uint64) []byte {
	file, err := os.Open(thread + "/mem")
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, size)
	if _, err := file.ReadAt(data, int64(address)); err != nil {
		return nil
	}
	return data
}
