package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

// delegateLog is how far a watch has read the log of a delegate.
type delegateLog struct {
	id, name string
	log      *store.Log
	done     bool
}

// delegateName numbers a delegate as its actions are numbered for confirmation: 7, and below it 7.3.
func delegateName(parent string, action int) string {
	return strings.TrimPrefix(parent+"."+strconv.Itoa(action), ".")
}

// trackDelegates notes the delegates that an event of the conversation id starts or ends.
func (w *watch) trackDelegates(id, name string, e event.Event) {
	if e.Reply != nil {
		for _, action := range e.Reply.Actions {
			if action.Tool == event.ToolDelegate {
				w.trackDelegate(activities.DelegateID(id, action.ID), delegateName(name, action.ID))
			}
		}
	}
	if e.Result != nil && e.Result.Tool == event.ToolDelegate {
		w.trackDelegate(activities.DelegateID(id, e.Result.Action), "").done = true
	}
}

func (w *watch) trackDelegate(id, name string) *delegateLog {
	if at := slices.IndexFunc(w.delegates, func(d *delegateLog) bool { return d.id == id }); at >= 0 {
		return w.delegates[at]
	}
	w.delegates = append(w.delegates, &delegateLog{id: id, name: name})
	return w.delegates[len(w.delegates)-1]
}

// showDelegates writes what the delegates at work have done since the last call.
func (w *watch) showDelegates(ctx context.Context) {
	for _, d := range slices.Backward(w.delegates) {
		for _, e := range d.fresh(ctx, w.client.Files(d.id)) {
			if e.Reply != nil {
				for _, action := range e.Reply.Actions {
					w.transcript.Delegate("delegate "+d.name, action)
				}
			}
			w.trackDelegates(d.id, d.name, e)
		}
	}
}

// fresh returns the new events. A log that cannot be read is no fault here: the delegate may not have begun.
func (d *delegateLog) fresh(ctx context.Context, files store.FileStore) (events []event.Event) {
	if d.done {
		return nil
	}
	if d.log != nil {
		events, _ = d.log.Refresh(ctx)
	} else if log, err := store.OpenLog(ctx, files); err == nil {
		d.log = log
		events, _ = log.Read(ctx, 0, log.Len())
	}
	return events
}
