package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/steadyhands/steadyhands/event"
)

// Format is the version of the stored layout that this build writes, and the newest that it reads.
const Format = 1

const baseKey = "base_state.json"

// Base is base_state.json: all that is stored of a conversation beside its messages.
type Base struct {
	// Format is set by every write.
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Revision counts the calls of UpdateBase.
	Revision int `json:"revision,omitempty"`
	// Created gives message 0 its name, so it never changes.
	Created time.Time `json:"created"`
	// Origin is the workflow run that created the conversation.
	Origin   string         `json:"origin,omitempty"`
	Settings event.Settings `json:"settings"`
	// Endpoint is the URL that the model named EndpointOf led to.
	Endpoint   string `json:"endpoint,omitempty"`
	EndpointOf string `json:"endpoint_of,omitempty"`
	// Commit is where a clone started.
	Commit string `json:"commit,omitempty"`
	// Copy says that the workspace is ours, not a folder of the user's.
	Copy   bool         `json:"copy,omitempty"`
	Replay bool         `json:"replay,omitempty"`
	Status event.Status `json:"status"`
	// Copied is the key of the last message that Copy brought, from which the next Copy goes on.
	Copied string `json:"copied,omitempty"`
}

// ReadBase reads a conversation's base. It gives fs.ErrNotExist where there is no conversation.
func ReadBase(ctx context.Context, conv FileStore) (Base, error) {
	data, err := conv.Read(ctx, baseKey)
	if err != nil {
		return Base{}, err
	}
	var base Base
	err = json.Unmarshal(data, &base)
	switch {
	case base.Format > Format:
		return Base{}, NewerFormat(conv, baseKey, base.Format, Format)
	case base.Format < 1 && isForeign(data):
		return Base{}, &DamageError{
			File:    Locate(conv, baseKey),
			Problem: "has no format version, so Steadyhands did not write it",
			Remedy:  "open a conversation of OpenHands with `steady import`",
			cause:   ErrForeign,
		}
	case err != nil:
		return Base{}, Damaged(conv, baseKey, fmt.Sprintf("is damaged (%v)", err))
	case base.Format < 1:
		return Base{}, Damaged(conv, baseKey, "has lost its format version")
	}
	return base, nil
}

// isForeign reports whether a base is a whole JSON object with neither of the keys that mark ours.
func isForeign(data []byte) bool {
	var ours struct{ Format, Settings json.RawMessage }
	return json.Unmarshal(data, &ours) == nil && ours.Format == nil && ours.Settings == nil
}

// CreateBase starts a stored conversation. It gives fs.ErrExist where there is one already.
func CreateBase(ctx context.Context, conv FileStore, base Base) error {
	return putBase(ctx, conv.Create, base)
}

// StartBase stores the base of a conversation that has no messages yet. It keeps the time of an earlier try, since
// somebody may be naming message 0 by it. It gives ErrConflict if another writer comes first.
func StartBase(ctx context.Context, conv FileStore, base *Base) error {
	held, err := ReadBase(ctx, conv)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err = CreateBase(ctx, conv, *base); errors.Is(err, fs.ErrExist) {
			return ErrConflict
		}
		return err
	case err != nil:
		return err
	case held.Status.Events > 0:
		return ErrConflict
	}
	base.Created, base.Revision = held.Created, held.Revision
	return UpdateBase(ctx, conv, base)
}

// UpdateBase stores a base that was read and then changed, and advances its revision. It gives ErrConflict if another
// writer has stored one since, so that no late write buries a newer one. After any error, read the base again.
func UpdateBase(ctx context.Context, conv FileStore, base *Base) error {
	next := *base
	next.Revision++
	err := replaceBase(ctx, conv, next, func(held Base) bool { return held.Revision == base.Revision && held.Created.Equal(base.Created) })
	if err == nil {
		*base = next
	}
	return err
}

func replaceBase(ctx context.Context, conv FileStore, base Base, expected func(held Base) bool) error {
	return putBase(ctx, func(ctx context.Context, key string, data []byte) error {
		return conv.ReplaceIf(ctx, key, data, func(stored []byte) error {
			var held Base
			if json.Unmarshal(stored, &held) == nil && !expected(held) {
				return ErrConflict
			}
			return nil
		})
	}, base)
}

func putBase(ctx context.Context, put func(context.Context, string, []byte) error, base Base) error {
	base.Format = Format
	data, err := encodeLine(base)
	if err != nil {
		return fmt.Errorf("encode %s: %w", baseKey, err)
	}
	return put(ctx, baseKey, data)
}

// ListBases returns the bases of a store's conversations, by folder name. Those that cannot be read are named in
// the error, and the rest are returned with it.
func ListBases(ctx context.Context, files FileStore) ([]Base, error) {
	names, err := files.Folders(ctx, conversationsFolder)
	if err != nil {
		return nil, err
	}
	bases, failures := make([]Base, len(names)), make([]error, len(names))
	err = inParallel(ctx, len(names), func(ctx context.Context, i int) error {
		base, err := ReadBase(ctx, Sub(files, conversationsFolder+names[i]))
		// A folder without a base is a conversation that is being copied in or removed.
		if !errors.Is(err, fs.ErrNotExist) {
			bases[i], failures[i] = base, err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(bases, func(base Base) bool { return base.Format == 0 }), errors.Join(failures...)
}
