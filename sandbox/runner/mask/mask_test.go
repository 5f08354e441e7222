package mask

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestString(t *testing.T) {
	masker := New([]string{"abcd", "cdef", " padded\n", "", "first line\n{\nsecond line"})
	for text, want := range map[string]string{
		"nothing here":                 "nothing here",
		"abcd, abcd":                   "*, *",
		"<abcdef>":                     "<*>",
		"padded":                       "*",
		"first line\n{\nsecond line":   "*",
		"1 first line 2 { second line": "1 * 2 { *",
	} {
		assert.Equal(t, want, strings.ReplaceAll(masker.String(text), Hidden, "*"))
	}
	assert.Equal(t, "as it was", New([]string{" "}).String("as it was"))
}

func TestChunksChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(most int) string {
		letters := make([]byte, random.IntN(most))
		for i := range letters {
			letters[i] = "xyz"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 5000 {
		secrets, text := []string{word(6), word(6)}, word(40)
		masker := New(secrets)
		var got strings.Builder
		w := masker.Writer(&got)
		for chunk := range slices.Chunk([]byte(text), 1+random.IntN(5)) {
			_, err := w.Write(chunk)
			require.NoError(t, err)
		}
		require.NoError(t, w.Close())
		require.Equal(t, masker.String(text), got.String(), secrets)
		for _, secret := range secrets {
			require.False(t, secret != "" && strings.Contains(got.String(), secret), secrets)
		}
	}
}
