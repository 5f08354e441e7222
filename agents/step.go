package agents

import (
	"context"
	"errors"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/agents/parse"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

// goOn ends a prompt that would end with the agent's own words, which providers refuse or take as text to complete.
var goOn = memory.Note("Go on with the task.")

// Ask is the usual step: it sends the view to the model and reads the reply, in the format that the model takes.
// The tools are those of event 0, so it works on any worker.
func Ask(ctx context.Context, turn Turn) (event.Event, error) {
	var responses parse.ResponseParser = parse.Native{}
	if turn.Model.Info().TextTools {
		responses = parse.Text{}
	}
	return AskWith(ctx, turn, responses, parse.Resolver{})
}

// AskWith is Ask with parsers of the caller's choice.
func AskWith(ctx context.Context, turn Turn, responses parse.ResponseParser, actions parse.ActionParser) (event.Event, error) {
	system := turn.Memory.System().System
	if system == nil {
		return event.Event{}, errors.New("the conversation's log does not start with a system message")
	}
	response, err := turn.Model.Complete(ctx, request(turn, system))
	if err != nil {
		return event.Event{}, err
	}
	text, calls := responses.Parse(response)
	reply := &event.Reply{Model: response.Model, Reasoning: response.Reasoning, Opaque: response.Opaque}
	for _, call := range calls {
		reply.Actions = append(reply.Actions, actions.Action(system.Tools, call))
	}
	spend := response.Spend
	spend.Steps = 1
	return event.Event{Kind: event.KindReply, Text: text, Reply: reply, Spend: &spend}, nil
}

func request(turn Turn, system *event.System) llm.Request {
	model := turn.Model.Info()
	r := llm.Request{
		Messages:  prompt(turn.Memory, model),
		Tools:     system.Tools,
		Metadata:  llm.Metadata{Conversation: turn.Conversation, User: turn.Settings.UserID, Agent: system.Agent},
		OnText:    turn.OnText,
		OnRestart: turn.OnRestart,
	}
	if r.Messages[len(r.Messages)-1].Role == llm.Assistant {
		r.Messages = append(r.Messages, goOn)
	}
	if model.TextTools {
		r.Tools, r.Stop = nil, []string{parse.StopSequence}
	}
	return r
}

// prompt is the view as this model can take it. The log itself is neutral, so the model can change at any step.
func prompt(m *memory.Memory, model llm.Info) []*llm.Message {
	asText := func(message *llm.Message) *llm.Message {
		tool, _ := m.ToolOf(message.CallID)
		return parse.AsText(message, tool, m.System().System.Tools)
	}
	switch {
	case model.TextTools && model.Vision:
		return m.Rendered("text", asText)
	case model.TextTools:
		return m.Rendered("text, no images", func(message *llm.Message) *llm.Message { return asText(withoutImages(message)) })
	case model.Vision:
		return m.Messages()
	}
	return m.Rendered("no images", withoutImages)
}

func withoutImages(message *llm.Message) *llm.Message {
	if len(message.Images) == 0 {
		return message
	}
	text := message.Text + "\n[An image is left out, because this model cannot see images.]"
	return &llm.Message{Role: message.Role, Text: text, CallID: message.CallID, Failed: message.Failed}
}
