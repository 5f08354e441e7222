package store

import (
	"context"
	"strings"

	"github.com/steadyhands/steadyhands/event"
)

const conversationsFolder = "conversations/"

// Conversation returns the part of a store that holds one conversation.
func Conversation(files FileStore, id string) FileStore {
	return Sub(files, conversationsFolder+event.SafeName(id))
}

// Sub returns the store whose root is a folder of another.
func Sub(files FileStore, prefix string) FileStore {
	if prefix == "" {
		return files
	}
	return sub{parent: files, prefix: strings.TrimSuffix(prefix, "/") + "/"}
}

// sub joins keys without cleaning them, so that the parent refuses one that would climb out.
type sub struct {
	parent FileStore
	prefix string
}

func (s sub) Read(ctx context.Context, key string) ([]byte, error) {
	return s.parent.Read(ctx, s.prefix+key)
}

func (s sub) ReadRange(ctx context.Context, key string, offset, length int64) ([]byte, error) {
	return s.parent.ReadRange(ctx, s.prefix+key, offset, length)
}

func (s sub) Create(ctx context.Context, key string, data []byte) error {
	return s.parent.Create(ctx, s.prefix+key, data)
}

func (s sub) Replace(ctx context.Context, key string, data []byte) error {
	return s.parent.Replace(ctx, s.prefix+key, data)
}

func (s sub) ReplaceIf(ctx context.Context, key string, data []byte, check func([]byte) error) error {
	return s.parent.ReplaceIf(ctx, s.prefix+key, data, check)
}

func (s sub) List(ctx context.Context, prefix string) ([]Entry, error) {
	entries, err := s.parent.List(ctx, s.prefix+prefix)
	for i := range entries {
		entries[i].Key = strings.TrimPrefix(entries[i].Key, s.prefix)
	}
	return entries, err
}

func (s sub) Folders(ctx context.Context, prefix string) ([]string, error) {
	return s.parent.Folders(ctx, s.prefix+prefix)
}

func (s sub) Delete(ctx context.Context, prefix string) error {
	return s.parent.Delete(ctx, s.prefix+prefix)
}

func (s sub) locate(key string) string { return Locate(s.parent, s.prefix+key) }

func (s sub) replaceUnsynced(ctx context.Context, key string, data []byte) error {
	return replaceUnsynced(ctx, s.parent, s.prefix+key, data)
}
