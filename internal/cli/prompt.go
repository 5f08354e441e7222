package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/steadyhands/steadyhands/internal/cli/display"
)

const (
	keyPoll = 50 * time.Millisecond
	ctrlC   = 3
	ctrlD   = 4
	// longestLine is where the line editor stops taking keys.
	longestLine = 4096
)

// question is something to ask on the terminal.
type question struct {
	// lead is whole lines that come before the prompt.
	lead, prompt string
	// fresh discards what was typed before the question was shown.
	fresh bool
}

// ask reads one answer, with line editing. A paste of several lines is one answer. The error is io.EOF for Ctrl-D,
// exitDetached for Ctrl-C, and the context's once that ends.
func (s *session) ask(ctx context.Context, q question) (string, error) {
	s.err.SetLive()
	keys := keyReader{ctx, int(s.keyboard().Fd())}
	before, err := term.MakeRaw(keys.fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(keys.fd, before) }()
	if q.fresh {
		if err := keys.discard(); err != nil {
			return "", err
		}
	}
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, s.err}, s.err.Paint(display.Cyan, q.prompt))
	if err := editor.SetSize(s.err.Size()); err != nil {
		return "", err
	}
	if s.err.Styled {
		editor.SetBracketedPasteMode(true)
		defer editor.SetBracketedPasteMode(false)
	}
	if _, err := io.WriteString(editor, q.lead); err != nil {
		return "", err
	}
	answer, err := readAnswer(editor)
	if err != nil {
		_, _ = io.WriteString(s.err, "\r\n")
	}
	return answer, err
}

func readAnswer(editor *term.Terminal) (string, error) {
	var answer strings.Builder
	for cut := false; ; editor.SetPrompt("  ") {
		line, err := editor.ReadLine()
		answer.WriteString(line + "\n")
		switch cut = cut || utf8.RuneCountInString(line) >= longestLine; {
		case errors.Is(err, term.ErrPasteIndicator):
		case err == nil && cut:
			return "", fmt.Errorf(`a typed line must be shorter than %d characters; pipe the text to run or send, with "-"`, longestLine)
		default:
			return strings.TrimSpace(answer.String()), err
		}
	}
}

// keyReader reads a terminal in raw mode, and gives up when its context ends.
type keyReader struct {
	ctx context.Context
	fd  int
}

func (k keyReader) Read(p []byte) (int, error) {
	for k.ctx.Err() == nil {
		if !k.ready(keyPoll) {
			continue
		}
		n, err := unix.Read(k.fd, p)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case n <= 0:
			return 0, io.EOF
		case bytes.IndexByte(p[:n], ctrlC) >= 0:
			return 0, exitDetached
		case n == 1 && p[0] == 0:
			p[0] = ctrlD // how Linux delivers one that was typed before raw mode began
		}
		return n, nil
	}
	return 0, k.ctx.Err()
}

// ready uses select, because poll does not work on terminals on macOS.
func (k keyReader) ready(within time.Duration) bool {
	var set unix.FdSet
	set.Set(k.fd)
	n, err := unix.Select(k.fd+1, &set, nil, nil, new(unix.NsecToTimeval(within.Nanoseconds())))
	return n > 0 || err != nil && !errors.Is(err, unix.EINTR)
}

// discard reads until the keyboard has been quiet for a moment.
func (k keyReader) discard() error {
	for buffer := make([]byte, 4096); k.ready(keyPoll); {
		if _, err := k.Read(buffer); err != nil {
			return err
		}
	}
	return nil
}
