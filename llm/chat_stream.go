package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// chatChunk is an event of a stream or, with Message in place of Delta, a whole answer.
type chatChunk struct {
	Fingerprint string `json:"system_fingerprint"`
	Choices     []struct {
		Delta, Message *chatDelta
		FinishReason   string `json:"finish_reason"`
		Error          json.RawMessage
	}
	Usage *chatUsage
}

type chatDelta struct {
	Content            chatText
	Refusal, Reasoning string
	ReasoningContent   string                       `json:"reasoning_content"`
	ReasoningDetails   []map[string]json.RawMessage `json:"reasoning_details"`
	ExtraContent       json.RawMessage              `json:"extra_content"`
	ToolCalls          []callDelta                  `json:"tool_calls"`
}

// chatText is a string, or the text among a list of parts.
type chatText string

func (t *chatText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct{ Text chatText }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*t += part.Text
	}
	return err
}

type chatUsage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	PromptDetails struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails openai.CompletionTokensDetails `json:"completion_tokens_details"`
	// These are DeepSeek's, LiteLLM's and OpenRouter's.
	CacheHit      int `json:"prompt_cache_hit_tokens"`
	CacheCreation int `json:"cache_creation_input_tokens"`
	Cost          json.RawMessage
}

func (u *chatUsage) usage(m *model) usage {
	// Gemini and xAI count reasoning in the total alone.
	output := max(u.Completion, u.Total-u.Prompt)
	counted := usage{input: u.Prompt, output: output, reasoning: cmp.Or(u.CompletionDetails.ReasoningTokens, output-u.Completion),
		cached: cmp.Or(u.PromptDetails.Cached, u.CacheHit), cacheWrite: cmp.Or(u.PromptDetails.CacheWrite, u.CacheCreation)}
	var cost float64
	if m.provider == openRouterProvider && m.InputPrice == nil && json.Unmarshal(u.Cost, &cost) == nil && cost > 0 {
		counted.billed = &cost
	}
	return counted
}

func (chatWire) stream(ctx context.Context, x *exchange, r *reply) error {
	// The exchange supplies the body. Without a model's name, the library refuses nothing on a server's behalf.
	stream, err := openAIClient(x).CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{})
	if err != nil {
		return err
	}
	defer stream.Close()
	c := chatReply{reply: r}
	for {
		data, err := stream.RecvRaw()
		if err != nil && c.finish == "" {
			return unfinished(err)
		}
		if err != nil {
			return c.end()
		}
		var chunk chatChunk
		if err := json.Unmarshal(data, &chunk); err != nil {
			return err
		}
		if err := c.add(x.model, chunk); err != nil {
			return err
		}
		if c.finish != "" && chunk.Usage != nil && len(chunk.Choices) == 0 {
			return c.end()
		}
	}
}

// chatReply gathers the chunks of one reply.
type chatReply struct {
	*reply
	finish           string
	joined           joinedCalls
	details          []*reasoningDetail
	extra            json.RawMessage
	returnsReasoning bool
}

func (c *chatReply) add(m *model, chunk chatChunk) error {
	c.fromOllama = c.fromOllama || chunk.Fingerprint == "fp_ollama"
	if chunk.Usage != nil && chunk.Usage.Prompt > 0 {
		c.usage = chunk.Usage.usage(m)
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	if isSet(choice.Error) {
		return readProblem(choice.Error).failure(0, nil)
	}
	c.finish = cmp.Or(choice.FinishReason, c.finish)
	switch {
	case choice.Delta != nil:
		c.addDelta(choice.Delta, c.joined.add)
	case choice.Message != nil:
		c.addDelta(choice.Message, c.joined.begin)
		c.finish = cmp.Or(c.finish, "stop")
	}
	return nil
}

func (c *chatReply) addDelta(delta *chatDelta, addCall func(callDelta)) {
	c.addText(string(delta.Content) + delta.Refusal)
	c.reasoning.WriteString(cmp.Or(delta.ReasoningContent, delta.Reasoning))
	c.returnsReasoning = c.returnsReasoning || delta.ReasoningContent != ""
	if isSet(delta.ExtraContent) {
		c.extra = delta.ExtraContent
	}
	for _, fields := range delta.ReasoningDetails {
		c.addDetail(fields)
	}
	for _, call := range delta.ToolCalls {
		addCall(call)
	}
}

func (c *chatReply) end() (err error) {
	switch c.finish {
	case "content_filter":
		return filtered()
	case "error", "abort", "insufficient_system_resource":
		return failure(Down, "the server gave up on the reply (%s)", c.finish)
	}
	c.truncated = slices.Contains([]string{"length", "max_tokens", "model_length"}, c.finish)
	opaque := chatOpaque{chatExtras: chatExtras{ExtraContent: c.extra}, Calls: map[int]json.RawMessage{}}
	for i, call := range c.joined {
		c.calls = append(c.calls, Call{ID: call.id, Name: call.name, Arguments: call.arguments.String()})
		if call.extra != nil {
			opaque.Calls[i] = call.extra
		}
	}
	if c.returnsReasoning {
		opaque.ReasoningContent = new(c.reasoning.String())
	}
	if c.details != nil {
		if opaque.ReasoningDetails, err = json.Marshal(c.details); err != nil {
			return err
		}
	}
	c.opaque, err = opaqueJSON(opaque)
	return err
}

// reasoningDetail is one of OpenRouter's reasoning_details. Its text comes in fragments, but is signed as a whole.
type reasoningDetail struct {
	fields map[string]json.RawMessage
	// textField is the field that text goes into, if any.
	textField string
	text      strings.Builder
}

func (c *chatReply) addDetail(fields map[string]json.RawMessage) {
	textField := map[string]string{`"reasoning.text"`: "text", `"reasoning.summary"`: "summary"}[string(fields["type"])]
	if n := len(c.details); n == 0 || !c.details[n-1].continuesWith(textField, fields) {
		c.details = append(c.details, &reasoningDetail{fields: map[string]json.RawMessage{}, textField: textField})
	}
	detail := c.details[len(c.details)-1]
	for name, value := range fields {
		var fragment string
		if name == textField && json.Unmarshal(value, &fragment) == nil {
			detail.text.WriteString(fragment)
		} else if isSet(value) || detail.fields[name] == nil {
			detail.fields[name] = value
		}
	}
}

func (d *reasoningDetail) continuesWith(textField string, fields map[string]json.RawMessage) bool {
	return textField != "" && textField == d.textField && string(fields["index"]) == string(d.fields["index"]) &&
		!isSet(d.fields["signature"])
}

func (d *reasoningDetail) MarshalJSON() (data []byte, err error) {
	if d.textField != "" {
		if d.fields[d.textField], err = json.Marshal(d.text.String()); err != nil {
			return nil, err
		}
	}
	return json.Marshal(d.fields)
}
