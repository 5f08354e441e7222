package llm

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/steadyhands/steadyhands/event"
)

const (
	ephemeral = `{"type":"ephemeral"}`
	// anthropicOutputTokens is asked for by default: the API wants a number, and takes it out of the window.
	anthropicOutputTokens = 32_000
	leastThinkingBudget   = 1024
)

var (
	systemField   = []byte(`,"system":[`)
	breakpoint    = []byte(`,"cache_control":` + ephemeral + `}`)
	userTurn      = []byte(`]},{"role":"user","content":[`)
	assistantTurn = []byte(`]},{"role":"assistant","content":[`)

	thinkingBudgets = map[string]int{"minimal": leastThinkingBudget, "low": 4096, "medium": 10_000, "high": 20_000, "xhigh": 28_000, "max": 64_000}
)

// anthropicWire is Anthropic's Messages API. A message is encoded as its content blocks alone, because the
// results of one reply share a turn.
type anthropicWire struct{}

type anthropicHead struct {
	Model        string                              `json:"model"`
	MaxTokens    int                                 `json:"max_tokens"`
	Stream       bool                                `json:"stream"`
	Temperature  *float64                            `json:"temperature,omitempty"`
	Stop         []string                            `json:"stop_sequences,omitempty"`
	Thinking     *anthropic.ThinkingConfigParamUnion `json:"thinking,omitempty"`
	OutputConfig *anthropic.OutputConfigParam        `json:"output_config,omitempty"`
	Metadata     *anthropic.MetadataParam            `json:"metadata,omitempty"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

// anthropicOpaque is the opaque data of this wire.
type anthropicOpaque struct {
	Thinking []placed `json:"thinking,omitempty"`
}

func (m *model) anthropicMaxTokens() int {
	return cmp.Or(m.MaxOutputTokens, min(cmp.Or(int(m.listed.DefaultMaxTokens), anthropicOutputTokens), anthropicOutputTokens))
}

func newAnthropicHead(m *model, request Request, p *parameters) anthropicHead {
	head := anthropicHead{Model: m.info.Name, MaxTokens: m.anthropicMaxTokens(), Stream: true}
	if effort := m.ReasoningEffort; effort != "" && effort != "none" {
		head.think(m, p)
	}
	if p.use("temperature", m.Temperature != nil && head.Thinking == nil) {
		head.Temperature = m.Temperature
	}
	if p.use("stop_sequences", len(request.Stop) > 0) {
		head.Stop = request.Stop
	}
	if user := cmp.Or(request.Metadata.User, request.Metadata.Conversation); p.use("metadata", m.Metadata && user != "") {
		head.Metadata = &anthropic.MetadataParam{UserID: anthropic.String(user)}
	}
	return head
}

// think asks for adaptive thinking at an effort, or for a budget of tokens where the model is too old for that.
func (head *anthropicHead) think(m *model, p *parameters) {
	// The effort "max" came with adaptive thinking.
	if p.use("adaptive", m.listed.ID == "" || slices.Contains(m.listed.ReasoningLevels, "max")) {
		head.Thinking = &anthropic.ThinkingConfigParamUnion{
			OfAdaptive: &anthropic.ThinkingConfigAdaptiveParam{Display: anthropic.ThinkingConfigAdaptiveDisplaySummarized}}
		effort := anthropic.OutputConfigEffort(m.ReasoningEffort)
		if effort == "minimal" {
			effort = anthropic.OutputConfigEffortLow
		}
		if p.use("effort", true) {
			head.OutputConfig = &anthropic.OutputConfigParam{Effort: effort}
		}
		return
	}
	budget := min(thinkingBudgets[m.ReasoningEffort], head.MaxTokens*7/8)
	if p.use("thinking", budget >= leastThinkingBudget) {
		head.Thinking = new(anthropic.ThinkingConfigParamOfEnabled(int64(budget)))
	}
}

// body sets three cache breakpoints: after the system prompt, at the end, and at the end of the previous request,
// which the server would not find by itself after a reply with many calls.
func (anthropicWire) body(m *model, request Request, p *parameters) (*body, error) {
	b, err := newBody(m, request, newAnthropicHead(m, request, p), func(spec event.ToolSpec) any {
		return anthropicTool{spec.Name, spec.Description, spec.Schema}
	})
	if err != nil {
		return nil, err
	}
	messages := request.Messages
	if len(messages) > 0 && messages[0].Role == System {
		b.beginList(systemField)
		if err := b.addBlocks(m, messages[0], true); err != nil {
			return nil, err
		}
		b.add(endList)
		messages = messages[1:]
	}
	return b, b.finishTurns(m, messages)
}

func (b *body) finishTurns(m *model, messages []*Message) error {
	b.add(messagesField)
	lastReply := len(messages) - 1
	for lastReply >= 0 && messages[lastReply].Role != Assistant {
		lastReply--
	}
	for i, message := range messages {
		replying, turn := message.Role == Assistant, userTurn
		if replying {
			turn = assistantTurn
		}
		if i == 0 {
			b.beginList(turn[len("]},"):])
		} else if replying != (messages[i-1].Role == Assistant) {
			b.beginList(turn)
		}
		if err := b.addBlocks(m, message, i == len(messages)-1 || i == lastReply-1); err != nil {
			return err
		}
	}
	if len(messages) > 0 {
		b.add(endLastList)
	}
	b.add(endLastList)
	return nil
}

func (b *body) addBlocks(m *model, message *Message, cached bool) error {
	e, err := m.encoded(message)
	switch {
	case err != nil:
		return err
	case cached:
		b.addItems(e.items[:len(e.items)-len("}")])
		b.add(breakpoint)
	default:
		b.addItems(e.items)
	}
	return nil
}

func (anthropicWire) encode(m *model, message *Message) (*encoding, error) {
	text, images := m.content(message)
	var blocks []any
	switch message.Role {
	case Tool:
		result := anthropic.NewToolResultBlock(identifier(message.CallID), text, message.Failed).OfToolResult
		for _, image := range images {
			result.Content = append(result.Content, anthropic.ToolResultBlockParamContentUnion{OfImage: anthropicImage(image)})
		}
		blocks = []any{result}
	default:
		if text != "" {
			blocks = []any{anthropic.TextBlockParam{Text: text}}
		}
		for _, image := range images {
			blocks = append(blocks, anthropicImage(image))
		}
		for _, call := range message.Calls {
			blocks = append(blocks, anthropic.ToolUseBlockParam{ID: identifier(call.CallID), Name: identifier(call.Tool),
				Input: json.RawMessage(argumentsOf(call))})
		}
		blocks = interleave(blocks, ownOpaque[anthropicOpaque](m, message).Thinking)
	}
	items, err := commaJSON(blocks...)
	return &encoding{items: items}, err
}

func anthropicImage(image event.Image) *anthropic.ImageBlockParam {
	return anthropic.NewImageBlockBase64(image.MediaType, base64.StdEncoding.EncodeToString(image.Data)).OfImage
}
