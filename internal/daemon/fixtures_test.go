package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
)

const poll = 10 * time.Millisecond

// TestMain lets the test binary be the supervisor, the server, and a command that wants one.
func TestMain(m *testing.M) {
	switch {
	case Main(tellEnvironments):
	case len(os.Args) == 2 && os.Args[1] == "ensure":
		cfg, err := config.Load(config.Source{Env: config.Environ()})
		if err == nil {
			_, err = Ensure(context.Background(), cfg)
		}
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	default:
		os.Exit(m.Run())
	}
}

type seen struct {
	Key        string
	Own        bool
	Supervisor int
}

// tellEnvironments is a server that says over HTTP what it sees for a conversation. A file in the home makes it fail.
func tellEnvironments(ctx context.Context, cfg *config.Config, child Child) error {
	switch how, _ := os.ReadFile(filepath.Join(cfg.Home, "fail")); string(how) {
	case "error":
		return errors.New("the disk is on fire")
	case "panic":
		panic("the disk is on fire")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			env, own := child.Env(r.URL.Path[1:])
			_ = json.NewEncoder(w).Encode(seen{env["KEY"], own, os.Getppid()})
		}))
	}()
	child.Ready(Info{Address: listener.Addr().String(), Token: "token"})
	<-ctx.Done()
	return nil
}

// newHome returns a home whose path is too long for a socket's address.
func newHome(t testing.TB) *config.Config {
	home := filepath.Join(t.TempDir(), strings.Repeat("long ", 30))
	require.NoError(t, os.Mkdir(home, 0o700))
	cfg, err := config.Load(config.Source{Env: map[string]string{"STEADY_HOME": home, "KEY": "starter's", "GORACE": "atexit_sleep_ms=0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, Stop(context.Background(), cfg)) })
	return cfg
}

func ensure(t testing.TB, cfg *config.Config) Info {
	t.Helper()
	info, err := Ensure(t.Context(), cfg)
	require.NoError(t, err)
	return info
}

func ensureWith(program string, cfg *config.Config) error {
	cmd := exec.Command(program, "ensure")
	cmd.Env = []string{"STEADY_HOME=" + cfg.Home, "GORACE=atexit_sleep_ms=0"}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func look(t *testing.T, info Info, conversation string) (s seen) {
	t.Helper()
	response, err := http.Get("http://" + info.Address + "/" + conversation)
	require.NoError(t, err)
	defer response.Body.Close()
	require.NoError(t, json.NewDecoder(response.Body).Decode(&s))
	return s
}

// killServer kills the server and returns the next, without asking for one to be started.
func killServer(t *testing.T, cfg *config.Config, old Info) (next Info) {
	t.Helper()
	require.NoError(t, syscall.Kill(old.PID, syscall.SIGKILL))
	require.Eventually(t, func() bool {
		next, _, _ = Find(t.Context(), cfg)
		return next.PID != 0 && next.PID != old.PID
	}, patience, poll)
	return next
}

// awaitGone counts a process that nobody has reaped as gone.
func awaitGone(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		require.Eventually(t, func() bool {
			stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		}, patience, poll)
	}
}
