package llmtest

import (
	"encoding/json"
	"fmt"
	"maps"
)

type responsesItem struct {
	Type, Role, Name, Arguments string
	CallID                      string `json:"call_id"`
	Content, Output             content
	Encrypted                   string `json:"encrypted_content"`
}

func parseResponses(r *Request) error {
	var body struct {
		Model, Instructions string
		Input               []responsesItem
		Tools               []struct{ Name string }
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	if body.Instructions != "" {
		r.Messages = append(r.Messages, Message{Role: "system", Text: body.Instructions})
	}
	for i, item := range body.Input {
		if err := r.addItem(item); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return nil
}

func (r *Request) addItem(item responsesItem) error {
	switch {
	case item.Type == "reasoning" && item.Encrypted != "":
		r.Messages = append(r.Messages, Message{Role: "assistant", Signature: item.Encrypted})
	case item.Type == "function_call":
		turn := r.assistantTurn()
		turn.Calls = append(turn.Calls, Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
	case item.Type == "function_call_output" && item.Output != nil:
		m := item.Output.message("tool")
		m.CallID = item.CallID
		r.Messages = append(r.Messages, m)
	case item.Role == "" || item.Content == nil:
		return fmt.Errorf("an item of type %q lacks a required field", item.Type)
	case item.Role == "assistant" && r.Last().Text == "":
		r.assistantTurn().Text = item.Content.message(item.Role).Text
	default:
		r.Messages = append(r.Messages, item.Content.message(item.Role))
	}
	return nil
}

// assistantTurn returns the message that gathers the items of one reply.
func (r *Request) assistantTurn() *Message {
	if r.Last().Role != "assistant" {
		r.Messages = append(r.Messages, Message{Role: "assistant"})
	}
	return &r.Messages[len(r.Messages)-1]
}

func responsesOutput(a answer) []object {
	items := []object{}
	if a.Reasoning != "" {
		items = append(items, object{"type": "reasoning", "id": "rs_" + a.id, "encrypted_content": a.signature,
			"summary": []object{{"type": "summary_text", "text": a.Reasoning}}})
	}
	if a.Text != "" {
		items = append(items, object{"type": "message", "id": "msg_" + a.id, "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": a.Text, "annotations": []object{}}}})
	}
	for i, call := range a.Calls {
		items = append(items, object{"type": "function_call", "id": fmt.Sprintf("fc_%s_%d", a.id, i), "status": "completed",
			"call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	return items
}

func streamResponses(e *events, a answer) {
	e.add(object{"type": "response.created", "response": object{"id": "resp_" + a.id, "status": "in_progress"}})
	for i, item := range responsesOutput(a) {
		begun := maps.Clone(item)
		var deltaType, text string
		switch item["type"] {
		case "message":
			deltaType, text, begun["content"] = "response.output_text.delta", a.Text, []object{}
		case "function_call":
			deltaType, text, begun["arguments"] = "response.function_call_arguments.delta", fmt.Sprint(item["arguments"]), ""
		}
		e.add(object{"type": "response.output_item.added", "output_index": i, "item": begun})
		for _, half := range halves(text) {
			e.add(object{"type": deltaType, "output_index": i, "item_id": item["id"], "delta": half})
			if item["type"] == "function_call" {
				e.markMiddle()
			}
		}
		e.add(object{"type": "response.output_item.done", "output_index": i, "item": item})
	}
	e.markMiddle()
	whole := wholeResponses(a)
	e.add(object{"type": fmt.Sprint("response.", whole["status"]), "response": whole})
}

func wholeResponses(a answer) object {
	u := a.Usage
	whole := object{"id": "resp_" + a.id, "object": "response", "model": a.model, "status": "completed", "error": nil,
		"output": responsesOutput(a), "usage": object{
			"input_tokens": u.Input, "output_tokens": u.Output, "total_tokens": u.Input + u.Output,
			"input_tokens_details":  object{"cached_tokens": u.Cached, "cache_write_tokens": u.CacheWrite},
			"output_tokens_details": object{"reasoning_tokens": u.Reasoning}}}
	if a.Truncated {
		whole["status"], whole["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	return whole
}
