package llm

import (
	"context"
	"net/url"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

const tracerName = "github.com/steadyhands/steadyhands/llm"

// conventionalNames holds the providers that OpenTelemetry's GenAI conventions spell otherwise.
var conventionalNames = map[string]string{"azure": "azure.ai.openai", "gemini": "gcp.gemini", "xai": "x_ai"}

// startSpan begins a call's span by the GenAI conventions. No text of the prompt or the reply goes into it.
func (m *model) startSpan(ctx context.Context, request Request) (context.Context, trace.Span) {
	ctx, span := otel.Tracer(tracerName).Start(ctx, "chat "+m.info.Name, trace.WithSpanKind(trace.SpanKindClient))
	if !span.IsRecording() {
		return ctx, span
	}
	name, renamed := conventionalNames[m.provider.name]
	if !renamed {
		name = m.provider.name
	}
	at, _ := url.Parse(m.BaseURL) // Open has parsed it
	span.SetAttributes(
		attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.provider.name", name),
		attribute.String("gen_ai.request.model", m.info.Name),
		attribute.String("gen_ai.conversation.id", request.Metadata.Conversation),
		attribute.String("gen_ai.agent.name", request.Metadata.Agent),
		attribute.String("server.address", at.Hostname()),
	)
	return ctx, span
}

func recordSpan(span trace.Span, response Response, fault *Error) {
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(
		attribute.Int("gen_ai.usage.input_tokens", response.Spend.InputTokens),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", response.Spend.CachedTokens),
		attribute.Int("gen_ai.usage.output_tokens", response.Spend.OutputTokens),
	)
	reason := "stop"
	switch {
	case fault != nil:
		// A provider's message may quote the prompt.
		span.SetAttributes(attribute.String("error.type", string(fault.Class)))
		span.SetStatus(codes.Error, string(fault.Class))
		return
	case response.Truncated:
		reason = "length"
	case len(response.Calls) > 0:
		reason = "tool_call"
	}
	span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{reason}))
}
