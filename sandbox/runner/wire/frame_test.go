package wire

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Whatever precedes a frame, a half-written one included, it arrives whole and is the last to arrive.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("noise\n\n00000000\n"), "echo 'a'\n\x00é", uint(20))
	f.Add([]byte("a3a6bf43{}"), "", uint(1))
	f.Fuzz(func(t *testing.T, noise []byte, script string, cut uint) {
		if !utf8.ValidString(script) {
			t.Skip()
		}
		sent := Request{Version: Version, ID: 1, Op: OpRun, Command: Command{Script: script}}
		frame, err := Encode(sent)
		require.NoError(t, err)
		half := frame[:cut%uint(len(frame)-1)]
		require.ErrorIs(t, Decode(half, new(Request)), ErrGarbled)

		var last Request
		for frames := NewReader(bytes.NewReader(bytes.Join([][]byte{noise, half, frame}, nil))); ; {
			var request Request
			if err := frames.Read(&request); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				require.ErrorIs(t, err, ErrGarbled)
			}
			last = request
		}
		assert.Equal(t, sent, last)
	})
}

func TestFramesHaveALimit(t *testing.T) {
	huge := strings.Repeat("x", MaxFrame)
	_, err := Encode(huge)
	require.ErrorIs(t, err, ErrTooLarge)

	frame, err := Encode("next")
	require.NoError(t, err)
	frames := NewReader(io.MultiReader(strings.NewReader(huge), bytes.NewReader(frame)))
	var got string
	require.ErrorIs(t, frames.Read(&got), ErrGarbled)
	require.NoError(t, frames.Read(&got))
	assert.Equal(t, "next", got)
}

func TestUnknownFieldsAreSkipped(t *testing.T) {
	frame, err := Encode(map[string]any{"v": Version + 1, "id": 3, "op": "run", "novelty": true})
	require.NoError(t, err)
	var request Request
	require.NoError(t, Decode(frame, &request))
	assert.Equal(t, Request{Version: Version + 1, ID: 3, Op: OpRun}, request)
}
