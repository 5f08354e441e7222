package memory

import (
	"slices"
	"sort"

	"github.com/steadyhands/steadyhands/event"
)

// covers reports whether an event lies in one of the ordered spans.
func covers(spans []event.Span, id int) bool {
	i := sort.Search(len(spans), func(i int) bool { return spans[i].To > id })
	return i < len(spans) && spans[i].From <= id
}

// extend adds the events from..to at the end of spans.
func extend(spans []event.Span, from, to int) []event.Span {
	switch last := len(spans) - 1; {
	case from >= to:
		return spans
	case last >= 0 && spans[last].To == from:
		spans[last].To = to
		return spans
	}
	return append(spans, event.Span{From: from, To: to})
}

// spans lists the events that the view is made from. It runs across those that are never shown, to stay short.
func (m *Memory) spans() []event.Span {
	return extend(slices.Clone(m.view.Keep), m.viewAt, m.length)
}

// spansFrom is spans without the events before cut, save those that always survive.
func (m *Memory) spansFrom(cut int) []event.Span {
	var spans []event.Span
	for _, e := range m.events {
		if e.ID < cut && survives(e) {
			spans = extend(spans, e.ID, e.ID+1)
		}
	}
	for _, span := range m.spans() {
		spans = extend(spans, max(span.From, cut), span.To)
	}
	return spans
}
