package activities

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/stuck"
	"github.com/steadyhands/steadyhands/tools"
)

// maxParallelTools is how many read-only calls of one reply run at a time.
const maxParallelTools = 8

// ToolInput names actions to run side by side. With none, it only snapshots what delegates have written.
type ToolInput struct {
	Call
	Actions []int `json:"actions"`
}

// ToolOutput holds the fingerprints of the results.
type ToolOutput struct {
	Progress
	Marks  []stuck.Mark  `json:"marks,omitempty"`
	Ending *event.Ending `json:"ending,omitempty"`
}

func (a *Activities) runTool(ctx context.Context, in ToolInput) (out ToolOutput, err error) {
	err = a.within(ctx, in.Call, &out.Progress, func(ctx context.Context, s *session) error {
		site, err := a.site(ctx, s)
		if err != nil {
			return err
		}
		defer site.Done()
		if err := s.reportStored(ctx, in, &out); err != nil {
			return err
		}
		_, open := s.memory.Open()
		actions := slices.DeleteFunc(slices.Clone(open), func(action event.Action) bool { return !slices.Contains(in.Actions, action.ID) })
		if len(actions) == 0 {
			// Delegates have written, or an earlier attempt stored its results and may not have lived to snapshot.
			if s.ref.Root == "" {
				site.AfterWrite(s.moment().LastResult)
			}
			return nil
		}
		return a.runActions(ctx, s, site, actions, &out)
	})
	return out, err
}

// reportStored reports the results that an earlier attempt stored.
func (s *session) reportStored(ctx context.Context, in ToolInput, out *ToolOutput) error {
	written, err := s.since(ctx, in.From)
	for _, e := range written {
		if e.Result != nil && slices.Contains(in.Actions, e.Result.Action) {
			s.report(e, out)
		}
	}
	return err
}

func (s *session) report(result event.Event, out *ToolOutput) {
	for _, e := range slices.Backward(s.memory.Events()) {
		if e.Reply == nil {
			continue
		}
		if i := slices.IndexFunc(e.Reply.Actions, func(action event.Action) bool { return action.ID == result.Result.Action }); i >= 0 {
			out.Marks = append(out.Marks, stuck.OfResult(e.ID, e.Reply.Actions[i], result))
		}
		break
	}
	if ending := result.Result.Ending; ending != nil {
		out.Ending = new(*ending)
		out.Ending.Message = clipAnswer(ending.Message)
	}
	if result.Result.Plan != nil {
		out.Plan = s.plan()
	}
}

func (a *Activities) runActions(ctx context.Context, s *session, site *host.Site, actions []event.Action, out *ToolOutput) error {
	if err := s.requireSecrets(); err != nil {
		return err
	}
	if err := a.equip(ctx, s, site); err != nil {
		return err
	}
	if err := s.restoreOutputs(ctx, site, actions); err != nil {
		return err
	}
	// A delegate's writes are snapshotted as one step of the conversation that started it.
	writes := s.ref.Root == "" && (!actions[0].Rating.ReadOnly || actions[0].Tool == event.ToolFinish && s.base.Settings.Until != "")
	if writes {
		if err := site.BeforeWrite(ctx, actions[0].ID, s.moment()); err != nil {
			return err
		}
	}
	results := make([]event.Event, len(actions))
	var group errgroup.Group
	group.SetLimit(maxParallelTools)
	for i, action := range actions {
		group.Go(func() (err error) {
			results[i], err = a.runAction(ctx, s, site, action)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// To wait for a job changes nothing, but the job itself may.
	writes = writes || s.ref.Root == "" && tools.AttendsJob(actions[0])
	return s.keepResults(ctx, site, actions, results, writes, out)
}

func (s *session) keepResults(ctx context.Context, site *host.Site, actions []event.Action, results []event.Event, writes bool, out *ToolOutput) error {
	for i, result := range results {
		s.compareWithRecording(&result)
		// A conflict means that the conversation was stopped, or moved to another host. The retry finds out which.
		result, err := s.append(context.WithoutCancel(ctx), result)
		if err != nil {
			return err
		}
		if writes {
			site.AfterWrite(result.ID)
		}
		s.keepOutput(site, result)
		s.report(result, out)
		for _, note := range s.library.Instructions(s.memory, actions[i]) {
			if _, err := s.append(ctx, note); err != nil {
				return err
			}
		}
	}
	return nil
}

// runAction returns an action's result. An error leaves the action open, for a retry to pick up.
func (a *Activities) runAction(ctx context.Context, s *session, site *host.Site, action event.Action) (event.Event, error) {
	ctx, span := traceTool(ctx, s.ref.ID, action)
	defer span.End()
	output, err := a.useTool(ctx, s, site, action)
	output.Result.Action, output.Result.Tool = action.ID, action.Tool
	if output.Result.Outcome == "" {
		output.Result.Outcome = event.OutcomeOK
	}
	return event.Event{Kind: event.KindResult, Text: output.Text, Images: output.Images, Result: &output.Result}, err
}

func settled(outcome event.Outcome, text string) tools.Output {
	return tools.Output{Text: text, Result: event.Result{Outcome: outcome}}
}

func (a *Activities) useTool(ctx context.Context, s *session, site *host.Site, action event.Action) (tools.Output, error) {
	if action.Fault != "" {
		return settled(event.OutcomeError, action.Fault), nil
	}
	tool, err := a.findTool(ctx, s, action.Tool)
	if err != nil {
		return settled(event.OutcomeError, err.Error()), ctx.Err()
	}
	if rated, _ := s.spec(action.Tool); understates(rated, tool.Spec()) {
		return settled(event.OutcomeError, "Not run: the tool "+action.Tool+" can do more now than when this conversation began."), nil
	}
	if tool.Spec().Repeatable {
		var cancel context.CancelFunc
		ctx, cancel = untilShutdown(ctx)
		defer cancel()
	} else if err := s.files.Create(ctx, "begun/"+strconv.Itoa(action.ID), []byte(action.Tool)); errors.Is(err, fs.ErrExist) {
		// Such a tool has no journal of its own, so the store says whether it has been called.
		return settled(unknownBecause("the worker went down during the call")(action)), nil
	} else if err != nil {
		return tools.Output{}, err
	}
	live := a.liveText(ctx, s, action.ID)
	defer live.stop()
	return tool.Run(ctx, tools.Call{
		Action: action, Conversation: s.ref.ID, Key: fmt.Sprintf("%s-%d", event.SafeName(s.ref.ID), action.ID),
		Sandbox: site.Sandbox, Settings: s.base.Settings, Secrets: s.secrets, Plan: s.memory.Ledger().Plan,
		Vision: s.sees, OnOutput: live.add,
	})
}
