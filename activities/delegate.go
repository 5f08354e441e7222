package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tools"
)

// delegateTask is the key under which a delegate's task waits between Open and Prepare.
const delegateTask = "task.txt"

// inherit gives a delegate its parent's sandbox and confirmation policy, and the task of the action that started it.
// All of that comes from the store: the input sets only its share of the limits.
func (a *Activities) inherit(ctx context.Context, base *store.Base, in OpenInput) error {
	parent, done, err := a.awaitTurn(ctx, in.Parent.ID)
	if err != nil {
		return err
	}
	defer done()
	if err := a.sync(ctx, parent, in.Parent.ref(parent.ref), false); err != nil {
		return err
	}
	_, open := parent.memory.Open()
	i := slices.IndexFunc(open, func(action event.Action) bool { return action.ID == in.Parent.Action })
	var args tools.DelegateArgs
	if i < 0 || open[i].Tool != event.ToolDelegate || json.Unmarshal(open[i].Args, &args) != nil {
		return fatalf("%s is not waiting for a delegate to do its action %d", in.Parent.ID, in.Parent.Action)
	}
	settings := parent.base.Settings
	settings.Agent, settings.Inputs, settings.Model = cmp.Or(args.Agent, agents.Coder), args.Inputs, in.Parent.Model
	settings.Until, settings.OutputSchema, settings.Headless = "", nil, new(true)
	settings.MaxIterations, settings.MaxBudget = in.Settings.MaxIterations, in.Settings.MaxBudget
	if model, err := parent.model(in.Parent.Model); err == nil {
		settings.Model = cmp.Or(model.Info().Cheap, settings.Model)
	}
	base.Settings, base.Copy = settings, parent.base.Copy
	base.Endpoint, base.EndpointOf = parent.base.Endpoint, parent.base.EndpointOf
	base.Status.Task, base.Status.Parent, base.Status.Level = event.Line(args.Task, TaskLine), in.Parent.ID, in.Parent.Level
	return store.Conversation(a.Store, in.ID).Replace(ctx, delegateTask, []byte(args.Task))
}

// ref names the parent. It keeps the origin that its session has, so that the session need not be loaded again.
func (p *Parent) ref(cached Ref) Ref {
	ref := Ref{ID: p.ID, Origin: cached.Origin}
	if p.Root != p.ID {
		ref.Root = p.Root
	}
	return ref
}
