package activities

import (
	"context"
	"math"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/activity"

	"github.com/steadyhands/steadyhands/event"
)

// count adds a stored event to the worker's metrics, beside those of Temporal's SDK.
func count(ctx context.Context, e event.Event) {
	metrics := activity.GetMetricsHandler(ctx)
	switch {
	case e.Result != nil:
		metrics.WithTags(map[string]string{"outcome": string(e.Result.Outcome)}).Counter("steady_actions").Inc(1)
	case e.State != nil:
		metrics.WithTags(map[string]string{"state": string(e.State.To)}).Counter("steady_state_changes").Inc(1)
	case e.Spend != nil:
		metrics.Counter("steady_steps").Inc(int64(e.Spend.Steps))
		metrics.Counter("steady_input_tokens").Inc(int64(e.Spend.InputTokens))
		metrics.Counter("steady_cached_tokens").Inc(int64(e.Spend.CachedTokens))
		metrics.Counter("steady_output_tokens").Inc(int64(e.Spend.OutputTokens))
		metrics.Counter("steady_cost_microdollars").Inc(int64(math.Round(e.Spend.Cost * 1e6)))
		metrics.Timer("steady_model_latency").Record(time.Duration(e.Spend.LatencyMS) * time.Millisecond)
	}
}

// traceTool starts a span by OpenTelemetry's GenAI conventions. It holds neither arguments nor output.
func traceTool(ctx context.Context, conversation string, action event.Action) (context.Context, trace.Span) {
	return otel.Tracer("steadyhands").Start(ctx, "execute_tool "+action.Tool, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", action.Tool),
		attribute.String("gen_ai.tool.call.id", action.CallID), attribute.String("gen_ai.conversation.id", conversation),
	))
}
