package memory

import (
	"slices"

	"github.com/steadyhands/steadyhands/event"
)

const refusedImage = "\n[The image is left out, because the model's provider refused it.]"

// DropImages makes the note that takes images out of the view after a provider has refused one, or returns nil if
// there are none. Providers do not say which they mean, so only those of the latest step that has any go.
func (m *Memory) DropImages(refusal string) *event.Event {
	var suspects []int
	for _, e := range slices.Backward(m.events) {
		if e.Kind == event.KindReply && len(suspects) > 0 {
			break
		}
		if len(e.Images) > 0 {
			suspects = append(suspects, e.ID)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	view := m.current()
	view.Refused = slices.Concat(view.Refused, suspects)
	return &event.Event{Kind: event.KindNote, View: &view, Text: "An image is left out, because " + refusal}
}
