package web

import (
	"math"
	"net/http"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

const usualPage, largestPage = 200, 1000

// entry is an event as the page gets it.
type entry struct {
	event.Event
	// HTML is the rendered Markdown of a reply, or of the message with which the agent ends its turn.
	HTML string `json:"html,omitempty"`
	// Previews holds, by id, all that each of a reply's actions does.
	Previews map[int]string `json:"previews,omitempty"`
}

func entryOf(e event.Event) entry {
	shown := entry{Event: e}
	switch {
	case e.Reply != nil:
		reply := *e.Reply
		reply.Opaque = nil
		shown.Reply, shown.HTML, shown.Previews = &reply, renderMarkdown(e.Text), map[int]string{}
		for _, action := range reply.Actions {
			shown.Previews[action.ID] = tools.Preview(action)
		}
	case e.Result != nil && e.Result.Ending != nil:
		shown.HTML = renderMarkdown(e.Result.Ending.Message)
	}
	return shown
}

type eventPage struct {
	Events []entry `json:"events"`
	// Length is that of the whole log.
	Length int `json:"length"`
}

func (s *server) events(r *http.Request) (eventPage, error) {
	before, err := parameter(r, "before", math.MaxInt)
	if err != nil {
		return eventPage{}, err
	}
	limit, err := parameter(r, "limit", usualPage)
	if err != nil {
		return eventPage{}, err
	}
	if limit > largestPage {
		return eventPage{}, badRequest("limit is %d; ask for at most %d events at a time", limit, largestPage)
	}
	log, err := s.Client.Log(r.Context(), r.PathValue("id"))
	if err != nil {
		return eventPage{}, err
	}
	before = min(before, log.Len())
	events, err := log.Read(r.Context(), max(before-limit, 0), before)
	page := eventPage{Events: make([]entry, len(events)), Length: log.Len()}
	for i, e := range events {
		page.Events[i] = entryOf(e)
	}
	return page, err
}
