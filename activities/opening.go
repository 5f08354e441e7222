package activities

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

const openingKey = "opening.json"

// Opening is what a conversation was to begin with. It is stored only if the conversation ends while it still
// loads, when it has no log yet to go on from.
type Opening struct {
	Task     string        `json:"task,omitempty"`
	Seed     Seed          `json:"seed,omitempty"`
	Messages []event.Event `json:"messages,omitempty"`
}

func (s *session) postpone(ctx context.Context, opening Opening) error {
	opening.Task = s.masker.String(opening.Task)
	for i, message := range opening.Messages {
		opening.Messages[i].Text = s.masker.String(message.Text)
	}
	data, err := json.Marshal(opening)
	if err != nil {
		return err
	}
	return s.files.Replace(ctx, openingKey, data)
}

// postponed returns the stored opening, unless the conversation has begun or the input brings a new one.
func (s *session) postponed(ctx context.Context, in OpenInput) (*Opening, error) {
	if s.log.Len() > 0 || in.Task != "" || in.Seed != "" || in.Parent != nil {
		return nil, nil
	}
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
