package llmtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

const maxBreakpoints = 4

var anthropicID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func parseAnthropic(r *Request) error {
	var body struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		System    content
		Tools     []struct{ Name string }
		Messages  []struct {
			Role    string
			Content content
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	switch {
	case body.MaxTokens < 1 || r.Header.Get("Anthropic-Version") == "":
		return errors.New("max_tokens and the anthropic-version header are required")
	case bytes.Count(r.Body, []byte(`"cache_control":{`)) > maxBreakpoints:
		return errors.New("too many cache breakpoints")
	}
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	if body.System != nil {
		r.Messages = append(r.Messages, body.System.message("system"))
	}
	for i, sent := range body.Messages {
		if err := checkBlocks(sent.Role, sent.Content); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
		if sent.Role == "assistant" {
			r.Messages = append(r.Messages, anthropicTurn(sent.Content))
			continue
		}
		if i > 0 && body.Messages[i-1].Role == "user" && sent.Content[0].Type == "tool_result" {
			return fmt.Errorf("messages.%d: all results must be in the message after their calls", i)
		}
		r.addUserBlocks(sent.Content)
	}
	return nil
}

func checkBlocks(role string, blocks content) error {
	if len(blocks) == 0 || role != "user" && role != "assistant" {
		return errors.New("a message needs content, and the role user or assistant")
	}
	for _, block := range blocks {
		switch {
		case block.Type == "text" && strings.TrimSpace(block.Text) == "":
			return errors.New("text content blocks must contain non-whitespace text")
		case block.Type == "tool_use" && (!anthropicID.MatchString(block.ID) || !bytes.HasPrefix(block.Input, []byte("{"))):
			return errors.New("a call needs a plain id, and an object as its input")
		case len(block.Content) > 0:
			if err := checkBlocks(role, block.Content); err != nil {
				return err
			}
		}
	}
	return nil
}

func anthropicTurn(blocks content) Message {
	m := blocks.message("assistant")
	m.Signature = blocks[0].Signature
	for _, block := range blocks {
		if block.Type == "tool_use" {
			m.Calls = append(m.Calls, Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		}
	}
	return m
}

func (r *Request) addUserBlocks(blocks content) {
	for i, block := range blocks {
		switch {
		case block.Type == "tool_result":
			m := block.Content.message("tool")
			m.CallID = block.ToolUseID
			r.Messages = append(r.Messages, m)
		case block.Type == "image" && i > 0:
			r.Messages[len(r.Messages)-1].Images++
		default:
			r.Messages = append(r.Messages, content{block}.message("user"))
		}
	}
}

func streamAnthropic(e *events, a answer) {
	usage := anthropicUsage(a.Usage)
	usage["output_tokens"] = 1
	e.add(object{"type": "message_start", "message": object{"id": "msg_" + a.id, "type": "message", "role": "assistant",
		"model": a.model, "content": []object{}, "usage": usage}})
	e.add(object{"type": "ping"})
	index := 0
	block := func(start object, deltaType, field, text string) {
		e.add(object{"type": "content_block_start", "index": index, "content_block": start})
		for _, half := range halves(text) {
			e.add(object{"type": "content_block_delta", "index": index, "delta": object{"type": deltaType, field: half}})
			if start["type"] == "tool_use" {
				e.markMiddle()
			}
		}
		if start["type"] == "thinking" {
			e.add(object{"type": "content_block_delta", "index": index, "delta": object{"type": "signature_delta", "signature": a.signature}})
		}
		e.add(object{"type": "content_block_stop", "index": index})
		index++
	}
	if a.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", a.Reasoning)
	}
	if a.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", a.Text)
	}
	for _, call := range a.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Arguments)
	}
	e.markMiddle()
	e.add(object{"type": "message_delta", "delta": object{"stop_reason": stopReason(a)},
		"usage": object{"output_tokens": a.Usage.Output, "output_tokens_details": usage["output_tokens_details"]}})
	e.add(object{"type": "message_stop"})
}

func wholeAnthropic(a answer) object {
	blocks := []object{}
	if a.Reasoning != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": a.Reasoning, "signature": a.signature})
	}
	if a.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": a.Text})
	}
	for _, call := range a.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name,
			"input": json.RawMessage(cmp.Or(call.Arguments, "{}"))})
	}
	return object{"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.model, "content": blocks,
		"stop_reason": stopReason(a), "usage": anthropicUsage(a.Usage)}
}

func stopReason(a answer) string {
	switch {
	case a.Truncated:
		return "max_tokens"
	case len(a.Calls) > 0:
		return "tool_use"
	}
	return "end_turn"
}

func anthropicUsage(u *Usage) object {
	return object{"input_tokens": u.Input - u.Cached - u.CacheWrite, "cache_read_input_tokens": u.Cached,
		"cache_creation_input_tokens": u.CacheWrite, "output_tokens": u.Output,
		"output_tokens_details": object{"thinking_tokens": u.Reasoning}}
}

func anthropicFailure(reply Reply) object {
	return object{"type": "error", "error": object{"type": cmp.Or(reply.Code, errorType(reply.Status)), "message": reply.Text}}
}

func errorType(status int) string {
	switch {
	case status == http.StatusUnauthorized:
		return "authentication_error"
	case status == http.StatusNotFound:
		return "not_found_error"
	case status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case status >= http.StatusInternalServerError:
		return "api_error"
	}
	return "invalid_request_error"
}
