package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

const openingKey = "opening.json"

// Opening is what a conversation was to begin with. It is stored only if the conversation ends while it still
// loads, when it has no log yet to go on from.
type Opening struct {
	Task string `json:"task,omitempty"`
	Seed Seed   `json:"seed,omitempty"`
	// Messages may outgrow a Temporal payload, so they come in batches and go from the store straight to the log.
	Messages []event.Event `json:"messages,omitempty"`
}

// postpone adds a part to the stored opening.
func (s *session) postpone(ctx context.Context, part Opening) error {
	stored, err := s.storedOpening(ctx)
	if err != nil {
		return err
	}
	opening := cmp.Or(stored, &Opening{})
	opening.Task, opening.Seed = cmp.Or(s.masker.String(part.Task), opening.Task), cmp.Or(part.Seed, opening.Seed)
	for _, message := range part.Messages {
		if !slices.ContainsFunc(opening.Messages, func(e event.Event) bool { return e.Key == message.Key }) {
			message.Text = s.masker.String(message.Text)
			opening.Messages = append(opening.Messages, message)
		}
	}
	data, err := json.Marshal(opening)
	if err == nil {
		err = s.files.Replace(ctx, openingKey, data)
	}
	if err != nil {
		return err
	}
	return s.takeInPostponed(ctx) // the log may have begun just as the conversation ended
}

// postponed returns the stored task or seed, unless the conversation has begun or the input brings a new one.
func (s *session) postponed(ctx context.Context, in OpenInput) (*Opening, error) {
	if s.log.Len() > 0 {
		return nil, nil
	}
	if in.Task != "" || in.Seed != "" || in.Parent != nil {
		if s.masker.String(in.Task) == s.base.Status.Task {
			return nil, nil
		}
		return nil, s.files.Delete(ctx, openingKey) // its messages were meant for another task
	}
	opening, err := s.storedOpening(ctx)
	if opening != nil {
		opening.Messages = nil
	}
	return opening, err
}

// takeInPostponed moves the stored opening's messages to the log, once that has its task.
func (s *session) takeInPostponed(ctx context.Context) error {
	if s.log.Len() < 2 {
		return nil
	}
	opening, err := s.storedOpening(ctx)
	if opening == nil {
		return err
	}
	if err := s.takeIn(ctx, Call{Entries: opening.Messages}); err != nil {
		return err
	}
	return s.files.Delete(ctx, openingKey)
}

func (s *session) storedOpening(ctx context.Context) (*Opening, error) {
	data, err := s.files.Read(ctx, openingKey)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var opening Opening
	if err := json.Unmarshal(data, &opening); err != nil {
		return nil, store.Damaged(s.files, openingKey, err.Error())
	}
	return &opening, nil
}
