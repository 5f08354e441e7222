package trajectory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

// layout is one of the ways in which the OpenHands SDK has saved conversations: numbered files of JSON values.
type layout struct {
	folder string
	file   *regexp.Regexp
	add    func(*importer, piece) error
}

var layouts = []layout{
	{"events", regexp.MustCompile(`(?:^|/)event-(\d{1,9})-[^/]*\.json$`), (*importer).addEvent},
	{"messages", regexp.MustCompile(`(?:^|/)(\d{1,9})-[^/]*\.jsonl$`), (*importer).addMessage},
}

// joinedEvents holds the events of the first layout in one file.
const joinedEvents = "events.jsonl"

const parallelReads = 16

// Import reads a conversation that the OpenHands SDK saved. Event 0 has only the system prompt's text, and event 1 is
// the task. Every action has one result, so that nothing runs again.
func Import(ctx context.Context, saved store.FileStore) ([]event.Event, error) {
	for _, l := range layouts {
		keys, err := l.keys(ctx, saved)
		if err != nil {
			return nil, err
		}
		if len(keys) > 0 {
			return importFiles(ctx, saved, keys, l.add)
		}
	}
	events, err := importFiles(ctx, saved, []string{joinedEvents}, (*importer).addEvent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there are no saved messages: give the folder that holds base_state.json beside events/ or messages/")
	}
	return events, err
}

// keys lists the layout's files in order of number.
func (l layout) keys(ctx context.Context, saved store.FileStore) ([]string, error) {
	entries, err := saved.List(ctx, l.folder)
	if err != nil {
		return nil, err
	}
	byNumber := map[int]string{}
	for _, entry := range entries {
		match := l.file.FindStringSubmatch(entry.Key)
		if match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[1])
		if other, twice := byNumber[number]; twice {
			return nil, fmt.Errorf("%s and %s have the same number: remove one", other, entry.Key)
		}
		if entry.Size > MaxBytes {
			return nil, fmt.Errorf("%s is larger than %d MB", entry.Key, MaxBytes>>20)
		}
		byNumber[number] = entry.Key
	}
	keys := make([]string, len(byNumber))
	for i := range keys {
		if keys[i] = byNumber[i]; keys[i] == "" {
			return nil, fmt.Errorf("the file numbered %04d is missing from %s/: restore it", i, l.folder)
		}
	}
	return keys, nil
}

func importFiles(ctx context.Context, saved store.FileStore, keys []string, add func(*importer, piece) error) ([]event.Event, error) {
	files := make([][]piece, len(keys))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(parallelReads)
	for i, key := range keys {
		readers.Go(func() (err error) {
			if files[i], err = readValues(ctx, saved, key); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
			return nil
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	var im importer
	for i, values := range files {
		for _, value := range values {
			if err := add(&im, value); err != nil {
				return nil, fmt.Errorf("%s: %w", keys[i], err)
			}
		}
	}
	return im.finish(), nil
}

func readValues(ctx context.Context, saved store.FileStore, key string) ([]piece, error) {
	data, err := saved.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	text, err := config.DecodeText(data)
	if err != nil {
		return nil, err
	}
	values, err := piece{[]byte(text), 1}.values()
	if err == nil && len(values) == 0 {
		return nil, errors.New("the file is empty: restore it")
	}
	return values, err
}

// finish puts the system message and the task first, and numbers the events.
func (im *importer) finish() []event.Event {
	im.closeCalls()
	if len(im.events) == 0 || im.events[0].Kind != event.KindMessage {
		task := event.Event{Kind: event.KindMessage, Text: "Go on with this imported conversation. Its first message was not saved."}
		im.events = slices.Insert(im.events, 0, task)
	}
	events := slices.Insert(im.events, 0, event.Event{Kind: event.KindSystem, Text: im.system})
	for i := range events {
		events[i].ID = i
	}
	return events
}
