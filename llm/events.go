package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
)

// eventStream passes on a server's data lines as events, and ends with an *Error at one that reports a failure.
// A JSON document in place of a stream becomes one event.
type eventStream struct {
	lines    *bufio.Scanner
	header   http.Header
	accepted func()
	pending  bytes.Buffer
}

func newEventStream(answer *bufio.Reader, header http.Header, accepted func()) (*eventStream, error) {
	s := &eventStream{lines: bufio.NewScanner(answer), header: header, accepted: accepted}
	s.lines.Buffer(nil, maxEventBytes)
	first, err := firstCharacter(answer)
	if err != nil || bytes.ContainsRune([]byte(":deir"), first) { // a comment, or data, event, id or retry
		return s, nil
	}
	document, err := io.ReadAll(io.LimitReader(answer, maxEventBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(document) > maxEventBytes:
		return nil, tooLarge()
	case first != '{' && first != '[':
		return nil, pageFailure(document)
	}
	oneLine := bytes.Map(func(r rune) rune {
		if r == '\n' || r == '\r' {
			return ' '
		}
		return r
	}, document)
	return s, s.emit(oneLine)
}

// firstCharacter skips a byte order mark and the blank space with which some servers keep a connection alive.
func firstCharacter(answer *bufio.Reader) (rune, error) {
	for {
		r, _, err := answer.ReadRune()
		if err != nil {
			return 0, err
		}
		if r > ' ' && r != '\uFEFF' {
			return r, answer.UnreadRune()
		}
	}
}

func (s *eventStream) Read(p []byte) (int, error) {
	for s.pending.Len() == 0 {
		if !s.lines.Scan() {
			if errors.Is(s.lines.Err(), bufio.ErrTooLong) {
				return 0, tooLarge()
			}
			return 0, cmp.Or(s.lines.Err(), io.EOF)
		}
		if err := s.take(s.lines.Bytes()); err != nil {
			return 0, err
		}
	}
	return s.pending.Read(p)
}

func (s *eventStream) take(line []byte) error {
	field, data, _ := bytes.Cut(line, []byte(":"))
	switch data = bytes.TrimSpace(data); {
	case string(field) == "error":
		return readProblem(data).failure(0, s.header)
	case string(field) == "data" && len(data) > 0:
		return s.emit(data)
	}
	return nil
}

func (s *eventStream) emit(data []byte) error {
	if fault := embeddedFailure(data, s.header); fault != nil {
		return fault
	}
	if s.accepted != nil {
		s.accepted()
		s.accepted = nil
	}
	s.pending.WriteString("event: message\ndata: ")
	if fields, isObject := bytes.CutPrefix(data, []byte("{")); isObject {
		// go-openai takes whatever begins {"error": for a failure, even with null after it.
		s.pending.WriteString("{ ")
		data = fields
	}
	s.pending.Write(data)
	s.pending.WriteString("\n\n")
	return nil
}
