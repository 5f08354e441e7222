package trajectory

import (
	"fmt"
	"slices"
	"time"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// importer builds a log from another program's messages, whose calls and results need not pair up.
type importer struct {
	system string
	events []event.Event
	now    time.Time
	// response is the model's response that the latest reply was made from, where the layout names it.
	response   string
	open       []openCall
	lastAction int
}

type openCall struct {
	theirID string
	action  event.Action
}

func (im *importer) append(e event.Event) {
	e.Time = im.now
	im.events = append(im.events, e)
}

func (im *importer) message(c content) {
	im.append(event.Event{Kind: event.KindMessage, Text: c.text, Images: c.images})
}

func (im *importer) note(text string) { im.append(event.Event{Kind: event.KindNote, Text: text}) }

func (im *importer) reply(text, reasoning string) {
	im.closeCalls()
	im.response = ""
	im.append(event.Event{Kind: event.KindReply, Text: text, Reply: &event.Reply{Reasoning: reasoning}})
}

// call adds an action to the reply that was just added. It is history, so a tool that we lack is no fault.
func (im *importer) call(theirID, name, arguments string) {
	action := tools.Resolve(builtinSpecs(), name, arguments)
	if action.Fault != "" {
		action.Fault, action.Summary = "", action.Tool
	}
	im.lastAction++
	action.ID, action.CallID = im.lastAction, fmt.Sprintf("old%06d", im.lastAction)
	reply := im.events[len(im.events)-1].Reply
	reply.Actions = append(reply.Actions, action)
	im.open = append(im.open, openCall{theirID, action})
}

// result answers an open call. Without one, its text is kept as a note.
func (im *importer) result(theirID string, c content, result event.Result) {
	i := slices.IndexFunc(im.open, func(call openCall) bool { return call.theirID == theirID })
	if i < 0 {
		im.note("The result of a call that was not saved:\n" + c.text)
		return
	}
	result.Action, result.Tool = im.open[i].action.ID, im.open[i].action.Tool
	if result.Tool == event.ToolPlan && result.Outcome == event.OutcomeOK {
		var args fields
		if (piece{data: im.open[i].action.Args}).decode(&args) == nil && get[string](args, "command") == "plan" {
			result.Plan = planOf(get[[]event.Task](args, "task_list"))
		}
	}
	im.append(event.Event{Kind: event.KindResult, Text: c.text, Images: c.images, Result: &result})
	im.open = slices.Delete(im.open, i, i+1)
}

func (im *importer) closeCalls() {
	const unknown = "No result of this call was saved, so it may or may not have run. It was not run again."
	for len(im.open) > 0 {
		im.result(im.open[0].theirID, content{text: unknown}, event.Result{Outcome: event.OutcomeUnknown})
	}
}
