// Command runner works inside a sandbox. It owns the commands and their journal, and outlives the workers that
// talk to it. As a container's main process it serves stdin and stdout; on the host, the socket that it inherits.
package main

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/steadyhands/steadyhands/sandbox/runner/files"
	"github.com/steadyhands/steadyhands/sandbox/runner/shell"
)

const listenerFD = 3

func main() {
	var options shell.Options
	flag.StringVar(&options.Workspace, "workspace", "", "where commands start")
	flag.StringVar(&options.State, "state", "", "the folder that outlives the runner")
	flag.StringVar(&options.Scratch, "scratch", "", "a folder for named pipes")
	flag.BoolVar(&options.Container, "container", false, "be a container's main process")
	flag.Parse()
	if err := run(options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(options shell.Options) error {
	// Many runners share a machine, so each stays small.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(50)
	// Caught, not ignored, so that commands start with the default handling. A stray `kill 1` does nothing.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE, syscall.SIGTERM)

	var marker []string
	if options.Container {
		marker = displaceEarlier(options.State)
	}
	host, err := shell.NewHost(options)
	if err != nil {
		return err
	}
	s := newServer(host)
	_ = files.Recover(s.filesState()) // if it fails, the next request on files says why
	if options.Container {
		go s.serveStdio()
		go s.exitWithout(marker...)
	} else if err := s.listen(); err != nil {
		return err
	}
	<-s.exit
	return os.RemoveAll(options.Scratch)
}

// displaceEarlier deletes the markers of earlier runners, and returns this one's. An engine that is killed can forget a
// container that lives on, whose runner would hold the journal for ever.
func displaceEarlier(state string) (marker []string) {
	earlier, _ := filepath.Glob(filepath.Join(state, "runner-*"))
	for _, path := range earlier {
		_ = os.Remove(path)
	}
	own, err := os.CreateTemp(state, "runner-*")
	if err != nil {
		return nil // a full disk must not keep the runner from starting
	}
	defer own.Close()
	return []string{own.Name()}
}

// serveStdio reads on after the end of stdin, since an engine that restarts may open it again.
func (s *server) serveStdio() {
	_ = syscall.SetNonblock(syscall.Stdin, true) // a read that blocks only costs more
	stdin := os.NewFile(uintptr(syscall.Stdin), "stdin")
	for {
		s.serve(stdin, os.Stdout)
		time.Sleep(time.Second)
	}
}

func (s *server) listen() error {
	inherited := os.NewFile(listenerFD, "listener")
	defer inherited.Close()
	listener, err := net.FileListener(inherited)
	if err != nil {
		return err
	}
	go s.exitWithout(s.host.State, listener.Addr().String())
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				time.Sleep(time.Second) // out of descriptors
				continue
			}
			go func() {
				defer conn.Close()
				s.serve(conn, conn)
			}()
		}
	}()
	return nil
}

// exitWithout ends the runner once one of the paths is deleted, after which no worker could find it.
func (s *server) exitWithout(paths ...string) {
	for range time.Tick(10 * time.Second) {
		for _, path := range paths {
			if _, err := os.Lstat(path); os.IsNotExist(err) {
				s.shutDown()
				s.leave()
			}
		}
	}
}
