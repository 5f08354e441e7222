package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/steadyhands/steadyhands/client"
)

const (
	// keepAlive is below the idle timeouts of common proxies.
	keepAlive      = 15 * time.Second
	reconnectAfter = time.Second
)

// stream serves a conversation as server-sent events. Only log events have an id, so Last-Event-ID names the last
// of those that the caller has.
func (s *server) stream(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	id := r.PathValue("id")
	from, err := firstWanted(r)
	if err == nil {
		_, err = s.Client.Status(ctx, id)
	}
	if err != nil {
		respond(w, 0, nil, err)
		return
	}
	messages := make(chan string)
	go s.follow(ctx, id, from, messages)

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	for message, open := fmt.Sprintf("retry: %d\n\n", reconnectAfter.Milliseconds()), true; open; {
		if _, err := io.WriteString(w, message); err != nil || control.Flush() != nil {
			return
		}
		select {
		case message, open = <-messages:
		case <-time.After(keepAlive):
			message = ":\n\n"
		}
	}
}

func firstWanted(r *http.Request) (int, error) {
	if seen := r.Header.Get("Last-Event-ID"); seen != "" {
		last, err := number("Last-Event-ID", seen, 0)
		return last + 1, err
	}
	return parameter(r, "from", 0)
}

func (s *server) follow(ctx context.Context, id string, from int, messages chan<- string) {
	defer close(messages)
	for update, err := range s.Client.Follow(ctx, id, from, client.Forever) {
		select {
		case messages <- messageOf(update, err):
		case <-ctx.Done():
			return
		}
	}
}

func messageOf(update client.Update, err error) string {
	switch {
	case err != nil:
		return frame("failure", problemOf(err))
	case update.Event != nil:
		return fmt.Sprintf("id: %d\n%s", update.Event.ID, frame("event", entryOf(*update.Event)))
	case update.Live != nil:
		return frame("live", update.Live)
	}
	return frame("status", update.Status)
}

func frame(name string, value any) string {
	data, _ := json.Marshal(value) // all of it was read from JSON
	return fmt.Sprintf("event: %s\ndata: %s\n\n", name, data)
}
