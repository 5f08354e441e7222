package llm

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/steadyhands/steadyhands/event"
)

// geminiUnsigned is the signature that Gemini documents for calls that another model made.
var geminiUnsigned = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)

// chatWire is OpenAI's chat completions, which most servers speak.
type chatWire struct{}

// openAIClient returns a client for one exchange.
func openAIClient(x *exchange) *openai.Client {
	m := x.model
	settings := openai.DefaultConfig(x.key)
	settings.BaseURL = m.BaseURL
	switch {
	case m.provider == azureProvider && m.APIVersion != "":
		settings = openai.DefaultAzureConfig(x.key, m.BaseURL)
		settings.APIVersion = m.APIVersion
		settings.AzureModelMapperFunc = func(string) string { return m.info.Name }
	case m.provider == azureProvider:
		settings.BaseURL += "/openai/v1"
	}
	settings.HTTPClient, settings.EmptyMessagesLimit = x, math.MaxUint
	return openai.NewClientWithConfig(settings)
}

// chatHead is a request without its tools and messages. Its own fields hide or add to the library's.
type chatHead struct {
	openai.ChatCompletionRequest
	Messages    *struct{} `json:"messages,omitempty"`
	Temperature *float64  `json:"temperature,omitempty"`
	MaxTokens   int       `json:"max_tokens,omitempty"`
	// CacheControl has OpenRouter set Anthropic's cache breakpoint.
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

func (chatWire) body(m *model, request Request, p *parameters) (*body, error) {
	b, err := newBody(m, request, newChatHead(m, request, p), func(spec event.ToolSpec) any {
		return openai.Tool{Type: openai.ToolTypeFunction,
			Function: &openai.FunctionDefinition{Name: spec.Name, Description: spec.Description, Parameters: spec.Schema}}
	})
	if err != nil {
		return nil, err
	}
	return b, b.finish(m, messagesField, request.Messages)
}

func newChatHead(m *model, request Request, p *parameters) chatHead {
	head := chatHead{ChatCompletionRequest: openai.ChatCompletionRequest{Model: m.info.Name, Stream: true}}
	if p.use("stream_options", true) {
		head.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	// Servers that do not know the newer name may ignore it without a word, so the older one goes first.
	if p.use("max_tokens", m.MaxOutputTokens > 0) {
		head.MaxTokens = m.MaxOutputTokens
	} else if p.use("max_completion_tokens", m.MaxOutputTokens > 0) {
		head.MaxCompletionTokens = m.MaxOutputTokens
	}
	if p.use("temperature", m.Temperature != nil) {
		head.Temperature = m.Temperature
	}
	if p.use("stop", len(request.Stop) > 0) {
		head.Stop = request.Stop
	}
	if p.use("reasoning_effort", m.ReasoningEffort != "") {
		head.ReasoningEffort = m.ReasoningEffort
	}
	if p.use("metadata", m.Metadata) {
		head.Metadata = request.Metadata.pairs()
	}
	if p.use("user", m.Metadata && request.Metadata.User != "") {
		head.User = request.Metadata.User
	}
	if p.use("cache_control", m.provider == openRouterProvider && strings.Contains(m.info.Name, "claude")) {
		head.CacheControl = json.RawMessage(ephemeral)
	}
	return head
}

// chatExtras are the fields of an assistant's message that providers want back, and that go-openai drops.
type chatExtras struct {
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
}

// chatOpaque is the opaque data of this wire. Calls holds each call's extra_content, by position.
type chatOpaque struct {
	chatExtras
	Calls map[int]json.RawMessage `json:"calls,omitempty"`
}

type chatAssistant struct {
	Role      Role       `json:"role"`
	Content   string     `json:"content"`
	ToolCalls []chatCall `json:"tool_calls,omitempty"`
	chatExtras
}

type chatCall struct {
	openai.ToolCall
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

func (chatWire) encode(m *model, message *Message) (e *encoding, err error) {
	text, images := m.content(message)
	e = &encoding{}
	switch {
	case message.Role == Assistant:
		e.items, err = commaJSON(newChatAssistant(m, message, text))
	case message.Role == User && len(images) > 0:
		e.items, err = commaJSON(chatPictures(text, images))
	default:
		e.items, err = commaJSON(openai.ChatCompletionMessage{Role: string(message.Role), Content: text, ToolCallID: message.CallID})
		if err == nil && len(images) > 0 {
			// Only a user's message may hold images, and none may come between the results of one reply.
			e.later, err = commaJSON(chatPictures("The result of the call "+message.CallID+" shows:", images))
		}
	}
	return e, err
}

func newChatAssistant(m *model, message *Message, text string) chatAssistant {
	opaque := ownOpaque[chatOpaque](m, message)
	assistant := chatAssistant{Role: Assistant, Content: text, chatExtras: opaque.chatExtras}
	for i, action := range message.Calls {
		call := chatCall{ExtraContent: opaque.Calls[i], ToolCall: openai.ToolCall{ID: action.CallID, Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: identifier(action.Tool), Arguments: argumentsOf(action)}}}
		if i == 0 && call.ExtraContent == nil && strings.HasPrefix(m.info.Name, "gemini-") {
			call.ExtraContent = geminiUnsigned
		}
		assistant.ToolCalls = append(assistant.ToolCalls, call)
	}
	if assistant.ReasoningContent == nil && len(message.Calls) > 0 && m.provider.name == "deepseek" {
		// DeepSeek wants the field with every call, also one that another model made.
		assistant.ReasoningContent = new("")
	}
	return assistant
}

func chatPictures(text string, images []event.Image) openai.ChatCompletionMessage {
	parts := []openai.ChatMessagePart{{Type: openai.ChatMessagePartTypeText, Text: text}}
	for _, image := range images {
		parts = append(parts, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeImageURL,
			ImageURL: &openai.ChatMessageImageURL{URL: dataURL(image)}})
	}
	return openai.ChatCompletionMessage{Role: openai.ChatMessageRoleUser, MultiContent: parts}
}
