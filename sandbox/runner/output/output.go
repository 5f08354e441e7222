// Package output turns the bytes that a command prints into bounded, plain text without secrets.
package output

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/steadyhands/steadyhands/sandbox/runner/clip"
	"github.com/steadyhands/steadyhands/sandbox/runner/mask"
)

// How many bytes of the beginning and of the end are kept. Errors tend to come last.
const (
	headSize = 10_000
	tailSize = 20_000
)

// Buffer collects one command's output. It is safe for concurrent use.
type Buffer struct {
	mu         sync.Mutex
	raw, plain io.WriteCloser
	kept       clipper
}

// New returns an empty Buffer. It masks both before and after it drops escapes, since a secret may hold control
// characters, and colour codes may split one.
func New(masker *mask.Masker) *Buffer {
	b := &Buffer{}
	b.plain = masker.Writer(&b.kept)
	b.raw = masker.Writer(&plainWriter{next: b.plain})
	return b
}

// Write adds what the command printed.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.raw.Write(p)
}

// End releases what was held back because it might have become a secret.
func (b *Buffer) End() {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, _ = b.raw.Close(), b.plain.Close() // a clipper takes everything
}

// String returns the text since the last Take.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.kept.text(b.kept.data)
}

// Take returns the text since the last Take, and forgets it.
func (b *Buffer) Take() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	whole, rest := splitLastRune(b.kept.data)
	text := b.kept.text(whole)
	b.kept = clipper{data: bytes.Clone(rest), written: b.kept.written, returned: b.kept.returned}
	return text
}

// Written counts all text so far, kept or not.
func (b *Buffer) Written() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.kept.written
}

// Lines returns the whole lines that are still kept past position from, and the position after them.
func (b *Buffer) Lines(from int64) (string, int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := &b.kept
	start, end := max(from-c.dropped, int64(c.tailStart())), int64(bytes.LastIndexByte(c.data, '\n')+1)
	if start >= end {
		return "", from
	}
	return valid(c.data[start:end]), c.dropped + end
}

// clipper keeps the head and the tail of a text, and lets a carriage return begin its line anew.
type clipper struct {
	data     []byte
	dropped  int64 // bytes missing after the head
	written  int64
	returned bool // the last byte was a carriage return
}

func (c *clipper) Write(p []byte) (int, error) {
	c.written += int64(len(p))
	for rest, more := p, true; more; {
		var part []byte
		part, rest, more = bytes.Cut(rest, []byte{'\r'})
		if len(part) > 0 {
			c.add(part)
		}
		c.returned = c.returned || more
	}
	return len(p), nil
}

func (c *clipper) add(part []byte) {
	if c.returned && part[0] != '\n' {
		c.data = c.data[:max(bytes.LastIndexByte(c.data, '\n')+1, c.tailStart())]
	}
	c.returned = false
	c.data = append(c.data, part...)
	if excess := len(c.data) - headSize - tailSize; excess > tailSize {
		c.data = append(c.data[:headSize], c.data[headSize+excess:]...)
		c.dropped += int64(excess)
	}
}

func (c *clipper) tailStart() int {
	if c.dropped > 0 {
		return headSize
	}
	return 0
}

func (c *clipper) text(data []byte) string {
	if c.dropped == 0 && len(data) <= headSize+tailSize {
		return valid(data)
	}
	head, _ := splitLastRune(data[:min(headSize, len(data))])
	tail := data[max(len(data)-tailSize, min(headSize, len(data))):]
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	omitted := c.dropped + int64(len(data)-len(head)-len(tail))
	return clip.Join(valid(head), valid(tail), omitted)
}

// splitLastRune splits off a character at the end whose last bytes are missing.
func splitLastRune(data []byte) (whole, rest []byte) {
	for i := max(len(data)-utf8.UTFMax+1, 0); i < len(data); i++ {
		if !utf8.FullRune(data[i:]) {
			return data[:i], data[i:]
		}
	}
	return data, nil
}

// valid mends invalid UTF-8 and drops the control characters beyond ASCII.
func valid(data []byte) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, strings.ToValidUTF8(string(data), "\uFFFD"))
}
