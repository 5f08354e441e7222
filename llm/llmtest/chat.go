package llmtest

import (
	"encoding/json"
	"errors"
	"fmt"
)

type chatMessage struct {
	Role       string
	Content    content
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function Call
	} `json:"tool_calls"`
	ReasoningDetails []struct{ Signature string } `json:"reasoning_details"`
}

func parseChat(r *Request) error {
	var body struct {
		Model    string
		Messages []chatMessage
		Tools    []struct{ Function struct{ Name string } }
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	if body.Tools != nil && len(body.Tools) == 0 {
		return errors.New("an empty array is not a list of functions")
	}
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Function.Name)
	}
	for i, sent := range body.Messages {
		m := sent.neutral()
		switch {
		case sent.Content == nil && len(m.Calls) == 0, m.Role == "assistant" && m.Text == "" && len(m.Calls) == 0:
			return fmt.Errorf("message %d has no content", i)
		case m.Images > 0 && m.Role != "user":
			return fmt.Errorf("message %d: only the role user may have pictures", i)
		}
		r.Messages = append(r.Messages, m)
	}
	return nil
}

func (sent chatMessage) neutral() Message {
	m := sent.Content.message(sent.Role)
	m.CallID = sent.ToolCallID
	for _, call := range sent.ToolCalls {
		call.Function.ID = call.ID
		m.Calls = append(m.Calls, call.Function)
	}
	for _, detail := range sent.ReasoningDetails {
		m.Signature = detail.Signature
	}
	return m
}

func streamChat(e *events, a answer) {
	chunk := func(delta object, finish any) {
		e.add(object{"id": "chatcmpl-" + a.id, "object": "chat.completion.chunk", "model": a.model,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}
	chunk(object{"role": "assistant"}, nil)
	for _, half := range halves(a.Reasoning) {
		chunk(object{"reasoning": half, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": half}}}, nil)
	}
	if a.Reasoning != "" {
		chunk(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": a.signature}}}, nil)
	}
	for _, half := range halves(a.Text) {
		chunk(object{"content": half}, nil)
	}
	for i, call := range a.Calls {
		chunk(object{"tool_calls": []object{chatCall(i, Call{ID: call.ID, Name: call.Name})}}, nil)
		for _, half := range halves(call.Arguments) {
			chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}}, nil)
			e.markMiddle()
		}
	}
	e.markMiddle()
	chunk(object{}, chatFinish(a))
	e.add(object{"choices": []object{}, "usage": chatUsage(a.Usage)})
	e.WriteString("data: [DONE]\n\n")
}

func wholeChat(a answer) object {
	message := object{"role": "assistant", "content": a.Text}
	if a.Reasoning != "" {
		message["reasoning"] = a.Reasoning
		message["reasoning_details"] = []object{{"type": "reasoning.text", "text": a.Reasoning, "signature": a.signature}}
	}
	var calls []object
	for i, call := range a.Calls {
		calls = append(calls, chatCall(i, call))
	}
	message["tool_calls"] = calls
	return object{"id": "chatcmpl-" + a.id, "object": "chat.completion", "model": a.model, "usage": chatUsage(a.Usage),
		"choices": []object{{"index": 0, "message": message, "finish_reason": chatFinish(a)}}}
}

func chatCall(index int, call Call) object {
	return object{"index": index, "id": call.ID, "type": "function",
		"function": object{"name": call.Name, "arguments": call.Arguments}}
}

func chatFinish(a answer) string {
	switch {
	case a.Truncated:
		return "length"
	case len(a.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func chatUsage(u *Usage) object {
	return object{"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output,
		"prompt_tokens_details":     object{"cached_tokens": u.Cached, "cache_write_tokens": u.CacheWrite},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning}}
}

func openAIFailure(reply Reply) object {
	return object{"error": object{"message": reply.Text, "type": errorType(reply.Status), "code": reply.Code}}
}
