package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
)

// anthropicEvent is an event of a stream or, with the embedded fields, a whole answer. The SDK's accumulator is not
// used, because it empties arguments that are not JSON, and the model must be told of those.
type anthropicEvent struct {
	Type    string
	Index   int
	Message anthropicMessage
	Block   *anthropicBlock `json:"content_block"`
	Delta   struct {
		Text, Thinking, Signature string
		PartialJSON               string               `json:"partial_json"`
		StopReason                anthropic.StopReason `json:"stop_reason"`
	}
	anthropicMessage
}

type anthropicMessage struct {
	Content    []*anthropicBlock
	StopReason anthropic.StopReason `json:"stop_reason"`
	Usage      anthropicUsage
}

type anthropicBlock struct {
	Type, ID, Name, Text, Thinking, Signature, Data string
	Input                                           json.RawMessage

	index    int
	streamed strings.Builder
}

type anthropicUsage struct {
	Input         int `json:"input_tokens"`
	CacheRead     int `json:"cache_read_input_tokens"`
	CacheCreation int `json:"cache_creation_input_tokens"`
	Output        int `json:"output_tokens"`
	OutputDetails struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// update takes the counts that an event has. They are totals so far, and input_tokens leaves the cache out.
func (u *usage) update(latest anthropicUsage) {
	fresh := cmp.Or(latest.Input, u.input-u.cached-u.cacheWrite)
	u.cached, u.cacheWrite = cmp.Or(latest.CacheRead, u.cached), cmp.Or(latest.CacheCreation, u.cacheWrite)
	u.input = fresh + u.cached + u.cacheWrite
	u.output, u.reasoning = cmp.Or(latest.Output, u.output), cmp.Or(latest.OutputDetails.Thinking, u.reasoning)
}

func (anthropicWire) stream(ctx context.Context, x *exchange, r *reply) error {
	options := []option.RequestOption{option.WithoutEnvironmentDefaults(), option.WithoutOpenTelemetry(),
		option.WithBaseURL(x.model.BaseURL), option.WithHTTPClient(x), option.WithMaxRetries(0)}
	if x.key != "" {
		options = append(options, option.WithAPIKey(x.key))
	}
	client := anthropic.NewClient(options...)
	var response *http.Response
	if err := client.Post(ctx, "v1/messages", nil, &response); err != nil { // the exchange supplies the body
		return err
	}
	stream := ssestream.NewStream[anthropicEvent](ssestream.NewDecoder(response), nil)
	defer stream.Close()
	a := anthropicReply{reply: r}
	for e := range stream.All() {
		if last := a.add(e); last {
			return a.end()
		}
	}
	if a.stopReason != "" {
		return a.end()
	}
	return unfinished(stream.Err())
}

// anthropicReply gathers the events of one reply.
type anthropicReply struct {
	*reply
	blocks     []*anthropicBlock
	stopReason anthropic.StopReason
}

func (a *anthropicReply) add(e anthropicEvent) (last bool) {
	a.usage.update(e.Message.Usage)
	a.usage.update(e.Usage)
	a.stopReason = cmp.Or(e.Delta.StopReason, e.StopReason, a.stopReason)
	switch e.Type {
	case "message":
		for i, block := range e.Content {
			a.begin(i, block)
		}
	case "content_block_start":
		a.begin(e.Index, e.Block)
	case "content_block_delta":
		a.addText(e.Delta.Text)
		if at := slices.IndexFunc(a.blocks, func(b *anthropicBlock) bool { return b.index == e.Index }); at >= 0 {
			a.blocks[at].streamed.WriteString(e.Delta.Thinking + e.Delta.PartialJSON)
			a.blocks[at].Signature += e.Delta.Signature
		}
	}
	return a.stopReason != "" && (e.Type == "message" || e.Type == "message_stop")
}

func (a *anthropicReply) begin(index int, block *anthropicBlock) {
	if block != nil {
		block.index = index
		a.blocks = append(a.blocks, block)
		a.addText(block.Text)
	}
}

func (a *anthropicReply) end() (err error) {
	if a.stopReason == anthropic.StopReasonRefusal {
		return filtered()
	}
	a.truncated = a.stopReason == anthropic.StopReasonMaxTokens || a.stopReason == anthropic.StopReasonModelContextWindowExceeded
	var opaque anthropicOpaque
	spoke := false
	for _, block := range a.blocks {
		switch block.Type {
		case "text":
			spoke = strings.TrimSpace(a.text.String()) != ""
		case "tool_use":
			a.calls = append(a.calls, Call{ID: block.ID, Name: block.Name, Arguments: cmp.Or(block.streamed.String(), string(block.Input))})
		case "thinking":
			thought := block.Thinking + block.streamed.String()
			a.reasoning.WriteString(thought + "\n\n")
			if block.Signature != "" {
				opaque.Thinking = append(opaque.Thinking, place(anthropic.NewThinkingBlock(block.Signature, thought), spoke, a.calls))
			}
		case "redacted_thinking":
			opaque.Thinking = append(opaque.Thinking, place(anthropic.NewRedactedThinkingBlock(block.Data), spoke, a.calls))
		}
	}
	a.opaque, err = opaqueJSON(opaque)
	return err
}
