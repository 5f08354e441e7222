package web

import (
	"bufio"
	"context"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readStream connects, and leaves once it has the ids of count events.
func (s *site) readStream(path, lastEventID string, count int) (ids []int) {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	r := s.request(http.MethodGet, path, "").WithContext(ctx)
	r.Header.Set("Last-Event-ID", lastEventID)
	response, err := http.DefaultClient.Do(r)
	require.NoError(s, err)
	defer response.Body.Close()
	require.Equal(s, "text/event-stream", response.Header.Get("Content-Type"))
	for lines := bufio.NewScanner(response.Body); len(ids) < count && lines.Scan(); {
		if text, ok := strings.CutPrefix(lines.Text(), "id: "); ok {
			id, err := strconv.Atoi(text)
			require.NoError(s, err)
			ids = append(ids, id)
		}
	}
	require.Len(s, ids, count)
	return ids
}

func TestStreamResumesWithoutGapsOrRepeats(t *testing.T) {
	s := newSite(t, unused)
	log := s.stored("growing")
	path := apiPath("growing", "/stream?from=0")
	ids := s.readStream(path, "", 2)
	for range 5 {
		s.append(log, message("data: a\n\nid: 99\n"), message("b"), message("c"))
		ids = append(ids, s.readStream(path, strconv.Itoa(ids[len(ids)-1]), 2)...)
	}
	assert.Equal(t, upTo(12), ids)
	assert.Equal(t, []int{15, 16}, s.readStream(apiPath("growing", "/stream?from=15"), "", 2))
}
