package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/cli/display"
)

// terminal returns a session on a pseudo-terminal, and the user's end of that.
func terminal(t *testing.T) (*session, *os.File) {
	user, tty, err := pty.Open()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = user.Close(), tty.Close() })
	return &session{stdin: tty, err: display.NewScreen(tty, nil)}, user
}

func awaitText(user io.Reader, text string) {
	var seen []byte
	for buffer := make([]byte, 1024); !bytes.Contains(seen, []byte(text)); {
		n, err := user.Read(buffer)
		if seen = append(seen, buffer[:n]...); err != nil {
			return
		}
	}
}

func TestAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		ahead, typed, answer string
		err                  error
	}{
		"a line typed ahead is discarded":   {ahead: "y\nyes\n", typed: "no\r", answer: "no"},
		"so is a letter that Enter follows": {ahead: "y", typed: "\r"},
		"a line can be edited":              {typed: "ys\x1b[De\r", answer: "yes"},
		"a paste is one answer":             {typed: "\x1b[200~y\rtwo\x1b[201~\r", answer: "y\ntwo"},
		"Ctrl-C detaches":                   {typed: "\x03", err: exitDetached},
		"Ctrl-D leaves":                     {typed: "\x04", err: io.EOF},
	} {
		t.Run(name, func(t *testing.T) {
			s, user := terminal(t)
			_, _ = user.WriteString(c.ahead)
			if c.ahead != "" {
				awaitText(user, "y")
			}
			go func() {
				awaitText(user, "Run it?")
				_, _ = user.WriteString(c.typed)
				_, _ = io.Copy(io.Discard, user)
			}()
			answer, err := s.ask(t.Context(), question{prompt: "Run it?", fresh: true})
			assert.Equal(t, c.err, err)
			assert.Equal(t, c.answer, answer)
		})
	}
}

func TestAQuestionCanBeWithdrawn(t *testing.T) {
	s, user := terminal(t)
	ctx, withdraw := context.WithCancel(t.Context())
	go func() {
		awaitText(user, "Run it?")
		withdraw()
	}()
	_, err := s.ask(ctx, question{prompt: "Run it?"})
	assert.ErrorIs(t, err, context.Canceled)
}
