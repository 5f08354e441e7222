// Package web serves the page on which people watch and steer conversations, and the JSON and event-stream API
// behind it. All that it does goes through a client.Client.
package web

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
)

const (
	loopback = "127.0.0.1"
	// A home's usual port lies in this range, below those that the system hands out.
	firstPort, portCount = 7300, 600
	maxHeaderBytes       = 64 << 10
	readTimeout          = time.Minute
)

//go:embed static
var static embed.FS

// Options says what to serve, and where.
type Options struct {
	Client *client.Client
	Config *config.Config
	// Listen is HOST:PORT. By default it is a loopback port that stays the same for a home.
	Listen string
	// TemporalUI is the base URL of Temporal's UI, with the ?token= that logs in to it if it wants one. It may be empty.
	TemporalUI string
	// Namespace is the Temporal namespace that links lead to; by default "default".
	Namespace string
	// Workspace is the folder that the page proposes for a new conversation.
	Workspace string
	// Prepare, if set, completes or refuses the settings of a new conversation.
	Prepare func(event.Settings) (event.Settings, error)
	// Ready, if set, is called with the URL that logs a browser in.
	Ready func(url string)
}

type server struct {
	Options
	costs *costBook
}

// Serve serves until ctx is done.
func Serve(ctx context.Context, options Options) error {
	token, err := loadToken(ctx, options.Config.Home)
	if err != nil {
		return err
	}
	listener, err := listen(options.Listen, options.Config.Home)
	if err != nil {
		return fmt.Errorf("cannot serve the page: %w; give --listen a free HOST:PORT, such as %s:8080", err, loopback)
	}
	s := &server{Options: options, costs: newCostBook(options.Client)}
	gate := newGate(token, options.Listen, listener.Addr().(*net.TCPAddr), s.routes())
	service := &http.Server{Handler: gate, ReadTimeout: readTimeout, MaxHeaderBytes: maxHeaderBytes}
	defer context.AfterFunc(ctx, func() { _ = service.Close() })()
	if options.Ready != nil {
		options.Ready(gate.loginURL())
	}
	if err := service.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// listen prefers the same port each time, so that open pages and bookmarks outlive a restart.
func listen(address, home string) (net.Listener, error) {
	if address != "" {
		return net.Listen("tcp", address)
	}
	usual := firstPort + int(crc32.ChecksumIEEE([]byte(home))%portCount)
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(usual)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return net.Listen("tcp", loopback+":0")
	}
	return listener, err
}

func (s *server) routes() http.Handler {
	const one = "/api/conversations/{id}"
	pages, _ := fs.Sub(static, "static") // fails only for a malformed name
	files := http.FileServerFS(pages)
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", files)
	mux.Handle("GET /{file}", files)
	mux.Handle("GET /api/choices", answer(s.choices))
	mux.Handle("GET /api/conversations", answer(s.list))
	mux.Handle("GET "+one, answer(s.describe))
	mux.Handle("GET "+one+"/events", answer(s.events))
	mux.Handle("GET "+one+"/costs", answer(s.costsOverTime))
	mux.Handle("GET "+one+"/diff", answer(s.diff))
	mux.HandleFunc("GET "+one+"/stream", s.stream)
	mux.Handle("POST /api/conversations", create(s.start))
	mux.Handle("POST "+one+"/fork", create(s.fork))
	mux.Handle("POST "+one+"/message", command(s.message))
	mux.Handle("POST "+one+"/confirm", command(s.confirm))
	mux.Handle("POST "+one+"/reject", command(s.reject))
	mux.Handle("POST "+one+"/pause", command(s.pause))
	mux.Handle("POST "+one+"/resume", command(s.Client.Resume))
	mux.Handle("POST "+one+"/stop", command(s.stop))
	mux.Handle("POST "+one+"/recover", command(s.recover))
	mux.Handle("POST "+one+"/rewind", command(s.rewind))
	return mux
}
