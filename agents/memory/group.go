package memory

import (
	"slices"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

// group collects the results of one reply's calls, which can be logged in any order and among other events.
type group struct {
	reply    int
	actions  []event.Action
	results  []*llm.Message
	answered []bool
	missing  int
	// held are the messages that were logged while calls were open.
	held []*llm.Message
}

func newGroup(reply int, actions []event.Action) group {
	g := group{reply: reply, actions: actions, answered: make([]bool, len(actions)), missing: len(actions)}
	for _, action := range actions {
		g.results = append(g.results, &llm.Message{Role: llm.Tool, CallID: action.CallID, Text: cutOff, Failed: true})
	}
	return g
}

// answer gives an open action its result, and reports whether there was such an action.
func (g *group) answer(action int, result *llm.Message) bool {
	i := slices.IndexFunc(g.actions, func(a event.Action) bool { return a.ID == action })
	if i < 0 || g.answered[i] {
		return false
	}
	result.CallID = g.actions[i].CallID
	g.results[i], g.answered[i] = result, true
	g.missing--
	return true
}

func (g *group) messages() []*llm.Message { return slices.Concat(g.results, g.held) }
