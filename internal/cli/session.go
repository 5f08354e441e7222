package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	temporal "go.temporal.io/sdk/client"
	"golang.org/x/term"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/internal/cli/display"
	"github.com/steadyhands/steadyhands/internal/daemon"
)

// session is one run of a program.
type session struct {
	program Program
	env     map[string]string
	stdin   io.Reader
	// out takes a command's result, and err all else.
	out, err *display.Screen

	configFile string
	// settingFlags are the flags that stand for settings, by key.
	settingFlags map[string]*pflag.Flag
	json         bool
	// begun is set once the command line has been understood.
	begun bool

	cfg *config.Config
	// outside is the service that the environment names. It counts unless embedded is set.
	outside  temporal.Options
	embedded bool
	// server is set once the embedded server has answered, and startedServer if it was down before.
	server        daemon.Info
	startedServer bool
	// client has a store after openStore, and Temporal too after connect.
	client *client.Client
	// resuming lets this shell's URL replace that of an open conversation.
	resuming bool
	// nextModel is the model that the command is about to switch a conversation to.
	nextModel  string
	background sync.WaitGroup
}

func (s *session) load() (err error) {
	if s.cfg, err = config.Load(config.Source{Env: s.env, File: s.configFile, Flags: s.settingFlags}); err != nil {
		return err
	}
	return s.chooseService()
}

func (s *session) close() {
	s.err.SetLive()
	s.out.SetLive()
	s.background.Wait()
	if s.client != nil && s.client.Temporal != nil {
		s.client.Temporal.Close()
	}
}

var terminalControls = func() *strings.Replacer {
	var pairs []string
	for r := rune(0x7f); r <= 0x9f; r++ {
		pairs = append(pairs, string(r), fmt.Sprintf(`\u%04x`, r))
	}
	return strings.NewReplacer(pairs...)
}()

// keyboard returns the terminal on which questions can be asked, or nil.
func (s *session) keyboard() *os.File {
	if file, ok := s.stdin.(*os.File); ok && s.err.Terminal && !s.json && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}
