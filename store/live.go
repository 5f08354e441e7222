package store

import (
	"context"
	"encoding/json"

	"github.com/steadyhands/steadyhands/event"
)

// Live is text that is still arriving, for viewers. It is no part of the conversation, and a crash may lose it.
type Live struct {
	// After is the length of the log that the text follows.
	After int `json:"after"`
	// Action is the action whose output this is, or 0 for the model's text.
	Action int    `json:"action,omitempty"`
	Text   string `json:"text"`
}

func liveKey(id string) string { return "live/" + event.SafeName(id) }

// WriteLive replaces a conversation's live text, atomically but without waiting for the disk.
func WriteLive(ctx context.Context, files FileStore, id string, live Live) error {
	data, err := encodeLine(live)
	if err != nil {
		return err
	}
	return replaceUnsynced(ctx, files, liveKey(id), data)
}

// ReadLive returns a conversation's live text, if there is any that can be read.
func ReadLive(ctx context.Context, files FileStore, id string) (Live, bool) {
	var live Live
	data, err := files.Read(ctx, liveKey(id))
	if err != nil || json.Unmarshal(data, &live) != nil {
		return Live{}, false
	}
	return live, true
}

// ClearLive removes a conversation's live text.
func ClearLive(ctx context.Context, files FileStore, id string) error {
	return files.Delete(ctx, liveKey(id))
}

type unsyncedReplacer interface {
	replaceUnsynced(ctx context.Context, key string, data []byte) error
}

func replaceUnsynced(ctx context.Context, files FileStore, key string, data []byte) error {
	if quick, ok := files.(unsyncedReplacer); ok {
		return quick.replaceUnsynced(ctx, key, data)
	}
	return files.Replace(ctx, key, data)
}
