package tests

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// terminalSession is `steady` on a pseudo-terminal.
type terminalSession struct {
	t       *testing.T
	command *exec.Cmd
	keys    *os.File
	closed  chan struct{}

	mu     sync.Mutex
	screen []byte
	// seen is how much of the plain text earlier expectations have used up.
	seen int
}

func openTerminal(t *testing.T, u *rig.User, args ...string) *terminalSession {
	s := &terminalSession{t: t, command: u.Command(rig.Binary(t, "steady"), args...), closed: make(chan struct{})}
	s.command.Env = append(s.command.Env, "TERM=xterm-256color")
	var err error
	s.keys, err = pty.StartWithSize(s.command, &pty.Winsize{Rows: 40, Cols: 120})
	require.NoError(t, err)
	go func() {
		defer close(s.closed)
		_, _ = io.Copy(s, s.keys) // it ends with an error when the program leaves the terminal
		_ = s.command.Wait()
	}()
	t.Cleanup(func() {
		_ = s.command.Process.Kill()
		_ = s.keys.Close()
		if t.Failed() {
			t.Logf("the screen:\n%s", s.text())
		}
	})
	return s
}

func (s *terminalSession) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.screen = append(s.screen, data...)
	return len(data), nil
}

func (s *terminalSession) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return ansi.Strip(string(s.screen))
}

// shows waits for texts to appear, in order, after all that was expected before.
func (s *terminalSession) shows(texts ...string) *terminalSession {
	s.t.Helper()
	for _, want := range texts {
		rig.Until(s.t, "the screen to show "+want, func() bool { return strings.Contains(s.text()[s.seen:], want) })
		s.seen += strings.Index(s.text()[s.seen:], want) + len(want)
	}
	return s
}

func (s *terminalSession) types(keys string) {
	_, err := s.keys.WriteString(keys)
	require.NoError(s.t, err)
}

func (s *terminalSession) exitCode() int {
	s.t.Helper()
	select {
	case <-s.closed:
	case <-time.After(rig.Patience):
		s.t.Fatal("the program has not ended")
	}
	return s.command.ProcessState.ExitCode()
}

func TestOnATerminalRunIsAConversation(t *testing.T) {
	home := rig.New(t, nil)
	done := llmtest.Finish("All done.")

	t.Run("from the task to a follow-up", func(t *testing.T) {
		edit := llmtest.Use("str_replace_editor", llmtest.Args{"command": "str_replace", "path": "/workspace/wall", "old_str": "red", "new_str": "blue"})
		u := home.For(t, llmtest.Replies(llmtest.Say("Which colour?"), edit, rig.Risky("pushed"), done, llmtest.Finish("You are welcome.")))
		u.Write("wall", "red\n")
		s := openTerminal(t, u, "run", "--confirm", "always")
		s.shows("›").types("paint the wall\r")
		s.shows("Which colour?", "Your answer?", "›").types("blue\r")
		s.shows("-red", "+blue", "Run it?", "›").types("y\r")
		s.shows(rig.RiskyCommand("pushed"), "Run it?", "›").types("do not push\r")
		s.shows("All done.", "Anything else?", "›").types("thanks\r")
		s.shows("You are welcome.", "Anything else?", "›").types("\r")

		require.Zero(t, s.exitCode())
		require.Equal(t, "blue\n", u.Read("wall")+u.Read("pushed"))
		require.Equal(t, []string{"paint the wall", "blue", "thanks"}, u.LastPrompt().Texts("user"))
		require.Contains(t, u.LastPrompt().Texts("tool")[1], "do not push")
	})
	t.Run("what was typed ahead approves nothing", func(t *testing.T) {
		reply, release := rig.Withhold(rig.Risky("file"))
		u := home.For(t, llmtest.Replies(reply))
		s := openTerminal(t, u, "run", "push")
		u.AwaitAsked(1)
		s.types("y\r")
		release()
		s.shows("Run it?", "›").types("\r")
		s.shows("Run it?", "›").types("n\r")
		s.shows("Anything else?", "›").types("\r")
		require.Equal(t, 3, s.exitCode())
		require.Empty(t, u.Read("file"))
	})
	t.Run("Ctrl-C detaches, and a question answered elsewhere is withdrawn", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(rig.Risky("file"), done))
		s := openTerminal(t, u, "run", "--id", "elsewhere", "push")
		s.shows("Run it?", "›").types("\x03")
		require.Equal(t, 130, s.exitCode())
		s = openTerminal(t, u, "wait", "elsewhere")
		s.shows("Run it?")
		u.Must("confirm", "elsewhere", "1")
		s.shows("All done.")
		require.Zero(t, s.exitCode())
		require.Equal(t, "ran\n", u.Read("file"))
	})
	t.Run("a loop asks how to go on", func(t *testing.T) {
		u := home.For(t, repeating("restarted from the user's last message"))
		s := openTerminal(t, u, "run", "mend it")
		s.shows("stuck in a loop", "rewind, restart", "›").types("restart\r")
		s.shows("Found another way.", "Anything else?", "›").types("\x04")
		require.Zero(t, s.exitCode())
	})
}
