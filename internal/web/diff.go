package web

import (
	"errors"
	"net/http"
	"strings"

	"github.com/steadyhands/steadyhands/checkpoint"
)

const maxDiffBytes = 4 << 20

type changes struct {
	Diff      string `json:"diff"`
	Truncated bool   `json:"truncated"`
}

func (s *server) diff(r *http.Request) (changes, error) {
	from, err := parameter(r, "from", checkpoint.First)
	if err != nil {
		return changes{}, err
	}
	to, err := parameter(r, "to", checkpoint.Latest)
	if err != nil {
		return changes{}, err
	}
	id := r.PathValue("id")
	if _, err := s.Client.Base(r.Context(), id); err != nil {
		return changes{}, err
	}
	var patch cappedText
	err = checkpoint.Diff(r.Context(), s.Client.Files(id), from, to, &patch)
	if errors.Is(err, errFull) {
		return changes{Diff: patch.text.String(), Truncated: true}, nil
	}
	return changes{Diff: patch.text.String()}, err
}

var errFull = errors.New("the diff is too long")

// cappedText keeps what is written to it, up to maxDiffBytes.
type cappedText struct{ text strings.Builder }

func (c *cappedText) Write(data []byte) (int, error) {
	n, _ := c.text.Write(data[:min(len(data), maxDiffBytes-c.text.Len())])
	if n < len(data) {
		return n, errFull
	}
	return n, nil
}
