package embedded

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"
)

const loopback = "127.0.0.1"

// A server takes a block of ports, and holds the first from the moment that it chooses the block. So servers that
// start at the same time cannot choose the same one.
const (
	uiPort = iota
	frontendPort
	internalFrontendPort
	historyPort
	matchingPort
	workerPort
	blockSize
)

// The blocks lie below the ports that systems give to outgoing connections.
const (
	firstPort = 20000
	blocks    = 2000
)

// An endpoint is how clients reach a server.
type endpoint struct {
	Port  int    `json:"port"`
	Token string `json:"token"`
}

func (e endpoint) address(offset int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(e.Port+offset))
}

// openEndpoint returns the folder's endpoint, moved if its ports are taken, and a listener on its first port.
func openEndpoint(dir string) (endpoint, net.Listener, error) {
	path := filepath.Join(dir, "endpoint.json")
	var saved endpoint
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return endpoint{}, nil, fmt.Errorf("read %s; delete it to get a new address and token: %w", path, err)
	}
	at := saved
	if at.Token == "" {
		at.Token = rand.Text()
	}
	listener, err := at.reserveAny()
	if err != nil || at == saved {
		return at, listener, err
	}
	if data, err = json.Marshal(at); err == nil {
		err = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir))
	}
	if err != nil {
		return endpoint{}, nil, errors.Join(err, listener.Close())
	}
	return at, listener, nil
}

func (e *endpoint) reserveAny() (listener net.Listener, err error) {
	for range 100 {
		if e.Port != 0 {
			if listener, err = e.reserve(); err == nil {
				return listener, nil
			}
		}
		e.Port = firstPort + blockSize*mathrand.IntN(blocks)
	}
	return nil, fmt.Errorf("find free ports on %s: %w", loopback, err)
}

// reserve listens on the first port of the block, if all of them are free.
func (e endpoint) reserve() (net.Listener, error) {
	first, err := net.Listen("tcp", e.address(uiPort))
	if err != nil {
		return nil, err
	}
	for offset := uiPort + 1; offset < blockSize; offset++ {
		probe, err := net.Listen("tcp", e.address(offset))
		if err != nil {
			return nil, errors.Join(err, first.Close())
		}
		_ = probe.Close()
	}
	return first, nil
}
