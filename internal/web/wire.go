package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
)

const (
	// maxBodyBytes leaves room for the longest message with every byte escaped.
	maxBodyBytes = 2 << 20
	// commandTimeout bounds the wait for a worker. It is long because a rewind restores files.
	commandTimeout = 2 * time.Minute
)

// problem is an error as the API words it.
type problem struct {
	Text   string `json:"error"`
	status int
}

func (p problem) Error() string { return p.Text }

func badRequest(format string, args ...any) error {
	return problem{fmt.Sprintf(format, args...), http.StatusBadRequest}
}

func problemOf(err error) problem {
	if known, ok := errors.AsType[problem](err); ok {
		return known
	}
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, client.ErrNotFound), errors.Is(err, checkpoint.ErrNone):
		status = http.StatusNotFound
	case errors.Is(err, client.ErrTaken), errors.Is(err, client.ErrEnded):
		status = http.StatusConflict
	case errors.Is(err, client.ErrRefused):
		status = http.StatusUnprocessableEntity
	}
	return problem{event.Plain(err.Error()), status}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the caller has left
}

func respond(w http.ResponseWriter, status int, value any, err error) {
	if err != nil {
		failure := problemOf(err)
		status, value = failure.status, failure
	}
	writeJSON(w, status, value)
}

// answer serves what a function reads.
func answer[T any](read func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := read(r)
		respond(w, http.StatusOK, value, err)
	}
}

// subject names the conversation that a request moved or made.
type subject struct {
	ID string `json:"id"`
}

// command serves a function that acts on a conversation.
func command[T any](act func(ctx context.Context, id string, body T) error) http.HandlerFunc {
	return post(http.StatusOK, func(ctx context.Context, id string, body T) (string, error) { return id, act(ctx, id, body) })
}

// create serves a function that makes a conversation and returns its id.
func create[T any](act func(ctx context.Context, id string, body T) (string, error)) http.HandlerFunc {
	return post(http.StatusCreated, act)
}

func post[T any](status int, act func(ctx context.Context, id string, body T) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body T
		if err := decodeBody(http.MaxBytesReader(w, r.Body, maxBodyBytes), &body); err != nil {
			respond(w, status, nil, err)
			return
		}
		// A closed tab must not leave a fork half made.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), commandTimeout)
		defer cancel()
		id, err := act(ctx, r.PathValue("id"), body)
		if err != nil && ctx.Err() != nil {
			err = problem{"no worker answered in time; check the conversation's status before you try again", http.StatusGatewayTimeout}
		}
		respond(w, status, subject{id}, err)
	}
}

// decodeBody reads one JSON object. No body counts as an empty one.
func decodeBody(body io.Reader, into any) error {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem{fmt.Sprintf("the request is larger than %d MiB; put long text in a file in the workspace", maxBodyBytes>>20),
			http.StatusRequestEntityTooLarge}
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return badRequest("%q cannot be a JSON %s", mismatch.Field, event.Line(mismatch.Value, 40))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return badRequest("the body is not the JSON object that this request takes: %s", event.Line(err.Error(), 200))
	}
	if decoder.More() {
		return badRequest("the body goes on after its JSON object; send only one")
	}
	return nil
}

// number reads a query parameter or header that counts from 0.
func number(name, text string, absent int) (int, error) {
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, badRequest("%s is %q; give a whole number from 0", name, event.Line(text, 40))
	}
	return int(n), nil
}

func parameter(r *http.Request, name string, absent int) (int, error) {
	return number(name, r.URL.Query().Get(name), absent)
}
