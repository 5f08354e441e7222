package agents

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAControlCharacterInFrontMatterIsPlaced(t *testing.T) {
	_, err := parseDocument("---\nname: reviewer\nmodel: \x1b[32mcheap\n---\nYou review code.\n")
	require.ErrorContains(t, err, "line 3: the front matter holds a control character")
}
