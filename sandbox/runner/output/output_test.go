package output

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEscapesSplitAcrossWrites(t *testing.T) {
	b := New(nil)
	for _, c := range []byte("\x1b[1;31mé\x1b(B\x1b]0;title\a\r\n10%\r99%\r\n\x1b]never ended\nlast\u009b\u202e\r") {
		_, _ = b.Write([]byte{c})
	}
	assert.Equal(t, "é\n99%\n\nlast", b.Take())
	assert.Empty(t, b.Take())
}

func TestTakeLeavesHalfACharacter(t *testing.T) {
	b := New(nil)
	fmt.Fprint(b, "a\xc3")
	assert.Equal(t, "a", b.Take())
	fmt.Fprint(b, "\xa9")
	assert.Equal(t, "é", b.Take())
}

func TestLinesComeOnce(t *testing.T) {
	b := New(nil)
	fmt.Fprint(b, "one\ntw")
	lines, position := b.Lines(0)
	assert.Equal(t, "one\n", lines)
	fmt.Fprint(b, "o\n")
	lines, position = b.Lines(position)
	assert.Equal(t, "two\n", lines)
	fmt.Fprint(b, strings.Repeat("filler\n", 100_000), "last\n")
	lines, _ = b.Lines(position)
	assert.True(t, strings.HasSuffix(lines, "filler\nlast\n"))
}

func TestNoiseBecomesBoundedText(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for size := 1; size < 4<<20; size *= 3 {
		noise := make([]byte, size)
		_, _ = random.Read(noise)
		b := New(nil)
		for chunk := range slices.Chunk(noise, 7001) {
			_, _ = b.Write(chunk)
			require.LessOrEqual(t, len(b.kept.data), headSize+2*tailSize)
		}
		text := b.Take()
		require.True(t, utf8.ValidString(text))
		require.False(t, strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }))
	}
}
