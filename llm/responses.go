package llm

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/sashabaranov/go-openai"

	"github.com/steadyhands/steadyhands/event"
)

var inputField = []byte(`,"input":[`)

// responsesWire is OpenAI's Responses API. Nothing is stored there: each request holds the whole prompt.
type responsesWire struct{}

// responsesFields is the library's request without its methods, so that responsesHead can hide some fields.
type responsesFields openai.CreateResponseRequest

type responsesHead struct {
	responsesFields
	Input       *struct{}         `json:"input,omitempty"`
	Temperature *float64          `json:"temperature,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

func (responsesWire) body(m *model, request Request, p *parameters) (*body, error) {
	b, err := newBody(m, request, newResponsesHead(m, request, p), func(spec event.ToolSpec) any {
		tool := openai.NewResponseFunctionTool(openai.FunctionDefinition{Name: spec.Name, Description: spec.Description, Parameters: spec.Schema})
		// This API is strict unless told otherwise, which makes every optional argument required.
		tool.Parameters["strict"] = false
		return tool
	})
	if err != nil {
		return nil, err
	}
	return b, b.finish(m, inputField, request.Messages)
}

func newResponsesHead(m *model, request Request, p *parameters) responsesHead {
	head := responsesHead{responsesFields: responsesFields{Model: m.info.Name, Stream: true, Store: new(false)}}
	mayReason := m.listed.ID == "" || m.listed.CanReason
	if p.use("include", mayReason) {
		head.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if p.use("effort", mayReason && m.ReasoningEffort != "") {
		head.Reasoning = &openai.ResponseReasoning{Effort: m.ReasoningEffort}
		if p.use("summary", true) {
			head.Reasoning.Summary = "auto"
		}
	}
	if p.use("max_output_tokens", m.MaxOutputTokens > 0) {
		head.MaxOutputTokens = m.MaxOutputTokens
	}
	if p.use("temperature", m.Temperature != nil) {
		head.Temperature = m.Temperature
	}
	if p.use("metadata", m.Metadata) {
		head.Metadata = request.Metadata.pairs()
	}
	if p.use("prompt_cache_key", request.Metadata.Conversation != "") {
		head.PromptCacheKey = digest(request.Metadata.Conversation)
	}
	return head
}

// responsesOpaque is the opaque data of this wire.
type responsesOpaque struct {
	Reasoning []placed `json:"reasoning,omitempty"`
	Phase     string   `json:"phase,omitempty"`
}

// reasoningItem goes back without its id, which would name an item that the provider has not stored.
type reasoningItem struct {
	Type      string                       `json:"type"`
	Summary   []openai.ResponseSummaryPart `json:"summary"`
	Encrypted string                       `json:"encrypted_content"`
}

func (responsesWire) encode(m *model, message *Message) (*encoding, error) {
	text, images := m.content(message)
	var items []any
	switch message.Role {
	case Assistant:
		opaque := ownOpaque[responsesOpaque](m, message)
		if text != "" {
			items = append(items, openai.ResponseInputMessage{Role: string(Assistant), Content: text, Phase: opaque.Phase})
		}
		for _, call := range message.Calls {
			items = append(items, openai.ResponseOutputItem{Type: "function_call", CallID: identifier(call.CallID),
				Name: identifier(call.Tool), Arguments: argumentsOf(call)})
		}
		items = interleave(items, opaque.Reasoning)
	case Tool:
		items = []any{openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: identifier(message.CallID),
			Output: responsesContent(text, images)}}
	default:
		items = []any{openai.ResponseInputMessage{Role: string(message.Role), Content: responsesContent(text, images)}}
	}
	encoded, err := commaJSON(items...)
	return &encoding{items: encoded}, err
}

func responsesContent(text string, images []event.Image) any {
	if len(images) == 0 {
		return text
	}
	parts := []any{openai.ResponseInputText{Type: "input_text", Text: text}}
	for _, image := range images {
		parts = append(parts, openai.ResponseInputImage{Type: "input_image", Detail: "auto", ImageURL: dataURL(image)})
	}
	return parts
}

// responsesEvent is an event of a stream or, with the embedded fields, a whole answer.
type responsesEvent struct {
	Type     openai.ResponseStreamEventType
	Delta    looseString
	Item     responsesItem
	Response responsesResult
	responsesResult
}

type responsesResult struct {
	Status     openai.ResponseStatus
	Output     []responsesItem
	Error      json.RawMessage
	Incomplete openai.ResponseIncompleteDetails `json:"incomplete_details"`
	Usage      openai.ResponseUsage
}

type responsesItem struct {
	openai.ResponseOutputItem
	Phase     string
	Encrypted string `json:"encrypted_content"`
}

func (responsesWire) stream(ctx context.Context, x *exchange, r *reply) error {
	stream, err := openAIClient(x).CreateResponseStream(ctx, openai.CreateResponseRequest{}) // the exchange supplies the body
	if err != nil {
		return err
	}
	defer stream.Close()
	var done []responsesItem
	for {
		data, err := stream.RecvRaw()
		if err != nil {
			return unfinished(err)
		}
		var e responsesEvent
		if err := json.Unmarshal(data, &e); err != nil {
			return err
		}
		switch e.Type {
		case openai.ResponseStreamEventOutputTextDelta, openai.ResponseStreamEventRefusalDelta:
			r.addText(string(e.Delta))
		case openai.ResponseStreamEventOutputItemDone:
			done = append(done, e.Item)
		case openai.ResponseStreamEventCompleted, openai.ResponseStreamEventIncomplete, openai.ResponseStreamEventFailed:
			if len(e.Response.Output) == 0 {
				e.Response.Output = done
			}
			return e.Response.into(r)
		case "":
			if e.Status != "" {
				return e.into(r)
			}
		}
	}
}

func (result responsesResult) into(r *reply) (err error) {
	u := result.Usage
	cache := valueOr(u.InputTokensDetails, openai.ResponseInputTokensDetails{})
	r.usage = usage{input: u.InputTokens, cached: cache.CachedTokens, cacheWrite: cache.CacheWriteTokens, output: u.OutputTokens,
		reasoning: valueOr(u.OutputTokensDetails, openai.ResponseOutputTokensDetails{}).ReasoningTokens}
	r.truncated = result.Status == openai.ResponseStatusIncomplete
	switch {
	case isSet(result.Error):
		return readProblem(result.Error).failure(0, nil)
	case result.Incomplete.Reason == "content_filter":
		return filtered()
	case !r.truncated && cmp.Or(result.Status, openai.ResponseStatusCompleted) != openai.ResponseStatusCompleted:
		return failure(Down, "the server gave up on the reply (%s)", result.Status)
	}
	r.opaque, err = opaqueJSON(result.readOutput(r))
	return err
}

func (result responsesResult) readOutput(r *reply) (opaque responsesOpaque) {
	streamed, spoke := r.text.Len() > 0, false
	for _, item := range result.Output {
		switch item.Type {
		case "message":
			opaque.Phase, spoke = item.Phase, true
			for _, part := range item.Content {
				if !streamed {
					r.addText(part.Text + part.Refusal)
				}
			}
		case "function_call":
			r.calls = append(r.calls, Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		case "reasoning":
			item.showReasoning(r)
			if item.Encrypted != "" {
				summary := append([]openai.ResponseSummaryPart{}, item.Summary...) // never null
				opaque.Reasoning = append(opaque.Reasoning, place(reasoningItem{item.Type, summary, item.Encrypted}, spoke, r.calls))
			}
		}
	}
	return opaque
}

func (item responsesItem) showReasoning(r *reply) {
	for _, part := range item.Summary {
		r.reasoning.WriteString(part.Text + "\n\n")
	}
	for _, part := range item.Content {
		r.reasoning.WriteString(part.Text + "\n\n")
	}
}
