// Package embedded runs a Temporal service inside this process: on SQLite, on loopback, behind a token.
//
// It links the whole Temporal server, so import it only where that is wanted.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"google.golang.org/grpc"
)

// Namespace is the one namespace of the service.
const Namespace = "default"

// Options says how to run the service.
type Options struct {
	// Dir holds the databases, the token and the choice of ports. It is made if need be, for its owner alone.
	Dir string
	// UI switches Temporal's web UI on.
	UI bool
	// Logger gets the service's errors, and at debug level the rest. Nil discards them.
	Logger *slog.Logger
}

// Server is a running service.
type Server struct {
	// Address is the HOST:PORT of the gRPC API, which wants Token as its API key, without TLS.
	Address string
	// UI is the URL of the web UI, or empty. A browser logs in by adding ?token=TOKEN to the URL of any page.
	UI    string
	Token string

	log       *serverLog
	shortcut  shortcut
	conn      *grpc.ClientConn
	abandoned abandoned
	closers   []func() error
	close     func() error
}

// Start returns a service that answers calls. Address and Token stay the same from one start to the next, unless
// something else has taken the ports.
func Start(ctx context.Context, options Options) (*Server, error) {
	if options.Dir == "" {
		return nil, errors.New("start the embedded Temporal server: Options.Dir is empty; name a folder for its database")
	}
	s := &Server{log: newServerLog(options.Logger)}
	s.close = sync.OnceValue(s.release)
	if err := s.start(ctx, options); err != nil {
		return nil, fmt.Errorf("start the embedded Temporal server: %w", errors.Join(err, s.Close()))
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, options Options) error {
	dir, err := s.claim(options.Dir)
	if err != nil {
		return err
	}
	at, listener, err := openEndpoint(dir)
	if err != nil {
		return err
	}
	s.Address, s.Token = at.address(frontendPort), at.Token
	s.serveUI(listener, options.UI)

	state, err := s.openDatabase(filepath.Join(dir, "temporal.db"), createNamespace)
	if err != nil {
		return err
	}
	visibility, err := s.openDatabase(filepath.Join(dir, "visibility.db"), nil)
	if err != nil {
		return err
	}
	if s.abandoned, err = findAbandoned(ctx, state.db); err != nil {
		return fmt.Errorf("read %s: %w", state.path, err)
	}
	if err := s.startServices(at, state, visibility); err != nil {
		return err
	}
	return s.connect(ctx)
}

// claim makes the folder this server's alone, and returns its absolute path.
func (s *Server) claim(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "temporal.lock"))
	s.onClose(lock.Close)
	if locked, err := lock.TryLock(); err != nil {
		return "", err
	} else if !locked {
		return "", fmt.Errorf("another server uses %s; stop it or choose another folder", dir)
	}
	return dir, nil
}

// ClientOptions returns what a client in this process needs; its calls skip the network. The caller may add to it.
func (s *Server) ClientOptions() client.Options {
	return client.Options{
		HostPort:    s.Address,
		Namespace:   Namespace,
		Credentials: client.NewAPIKeyStaticCredentials(s.Token),
		ConnectionOptions: client.ConnectionOptions{
			TLSDisabled: true, GrpcCompression: &client.GrpcCompressionNone{},
			DialOptions: []grpc.DialOption{grpc.WithNoProxy(), s.shortcut.dialOption()},
		},
		Logger: sdklog.NewStructuredLogger(s.log.to),
	}
}

// Dial returns a client with ClientOptions.
func (s *Server) Dial(ctx context.Context) (client.Client, error) {
	return client.DialContext(ctx, s.ClientOptions())
}

// Close stops the service. All that it has acknowledged is on disk, as it would be after a crash.
func (s *Server) Close() error { return s.close() }

func (s *Server) onClose(closer func() error) { s.closers = append(s.closers, closer) }

func (s *Server) release() (err error) {
	s.log.stopping.Store(true)
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
