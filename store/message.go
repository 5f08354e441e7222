package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steadyhands/steadyhands/event"
)

// MaxEventSize is the most bytes that one event may take as JSON, images included.
const MaxEventSize = 64 << 20

const (
	messagesFolder = "messages/"
	messageSuffix  = ".jsonl"
	stampLayout    = "20060102T150405"
)

// message names the file of one event. Its stamp is the time of the event before, in Unix seconds, so that all
// writers of one number choose the same name.
type message struct {
	number int
	stamp  int64
}

func (m message) key() string {
	return fmt.Sprintf("%s%04d-%s%s", messagesFolder, m.number, time.Unix(m.stamp, 0).UTC().Format(stampLayout), messageSuffix)
}

func parseMessageKey(key string) (message, bool) {
	digits, stamp, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(key, messagesFolder), messageSuffix), "-")
	number, numberErr := strconv.Atoi(digits)
	at, stampErr := time.Parse(stampLayout, stamp)
	m := message{number: number, stamp: at.Unix()}
	return m, numberErr == nil && stampErr == nil && m.key() == key
}

// listMessages returns a conversation's messages by number. Other files, such as an editor's backup, are not ours.
func listMessages(ctx context.Context, conv FileStore) ([]message, error) {
	entries, err := conv.List(ctx, messagesFolder)
	if err != nil {
		return nil, err
	}
	messages := make([]message, 0, len(entries))
	for _, entry := range entries {
		if m, ok := parseMessageKey(entry.Key); ok {
			messages = append(messages, m)
		}
	}
	slices.SortStableFunc(messages, func(a, b message) int { return cmp.Compare(a.number, b.number) })
	return messages, nil
}

// read returns the event and its line as stored, or fs.ErrNotExist.
func (m message) read(ctx context.Context, conv FileStore) (event.Event, []byte, error) {
	var e event.Event
	line, err := conv.Read(ctx, m.key())
	if err != nil {
		return e, nil, err
	}
	if err := json.Unmarshal(line, &e); err != nil {
		return e, nil, Damaged(conv, m.key(), fmt.Sprintf("is cut short or damaged (%v)", err))
	}
	if e.ID != m.number || e.Time.IsZero() {
		return e, nil, Damaged(conv, m.key(), fmt.Sprintf("does not hold event %d", m.number))
	}
	return e, line, nil
}

// require is read for a message that is known to have been written.
func (m message) require(ctx context.Context, conv FileStore) (event.Event, []byte, error) {
	e, line, err := m.read(ctx, conv)
	if errors.Is(err, fs.ErrNotExist) {
		err = Damaged(conv, m.key(), "is missing")
	}
	return e, line, err
}

func encodeLine(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
