package tests

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// fleetCollector takes traces by OTLP over HTTP, and keeps the latest span of each name.
type fleetCollector struct{ spans sync.Map }

func (c *fleetCollector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var export collector.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &export) != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	for _, resource := range export.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				c.spans.Store(span.Name, span)
			}
		}
	}
}

func (c *fleetCollector) await(t *testing.T, name string) (span *tracepb.Span, attributes map[string]string) {
	rig.Until(t, "the span "+name, func() bool {
		found, _ := c.spans.Load(name)
		span, _ = found.(*tracepb.Span)
		return span != nil
	})
	attributes = map[string]string{}
	for _, attribute := range span.Attributes {
		if attributes[attribute.Key] = attribute.Value.GetStringValue(); attribute.Value.GetIntValue() != 0 {
			attributes[attribute.Key] = fmt.Sprint(attribute.Value.GetIntValue())
		}
	}
	return span, attributes
}

func TestAWorkerCanBeObserved(t *testing.T) {
	const private = "words of the conversation"
	command, finish := llmtest.Bash("echo "+private), llmtest.Finish(private)
	command.Usage, finish.Usage = &llmtest.Usage{Input: 100, Output: 10}, &llmtest.Usage{Input: 200, Output: 20}
	u := rig.New(t, llmtest.Replies(command, finish))
	address, temporal := rig.StartTemporal(t)
	u.GoOutside(address)
	var traces fleetCollector
	endpoint := httptest.NewServer(&traces)
	t.Cleanup(endpoint.Close)
	listen := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	worker := u.StartWorker(map[string]string{
		"STEADY_WORKER_LISTEN": listen, "STEADY_LOG_FORMAT": "json", "STEADY_LOG_LEVEL": "debug",
		"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint.URL, "OTEL_BSP_SCHEDULE_DELAY": "100",
	})
	get := func(t *testing.T, path string) (int, string) {
		response, err := http.Get("http://" + listen + path)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(body)
	}
	u.Must("run", "--empty", "--id", "watched", private)

	t.Run("metrics", func(t *testing.T) {
		_, metrics := get(t, "/metrics")
		for _, line := range []string{
			`steady_steps_total\{.*\} 2`, `steady_input_tokens_total\{.*\} 300`, `steady_output_tokens_total\{.*\} 30`,
			`steady_actions_total\{.*outcome="ok".*\} 2`, `steady_state_changes_total\{.*state="FINISHED".*\} 1`,
			`steady_model_latency_seconds_count\{.*\} 2`, `steady_sandboxes 0`, `temporal_activity_schedule_to_start_latency_seconds_count.*`,
		} {
			assert.Regexp(t, "(?m)^"+line+"$", metrics)
		}
	})

	t.Run("traces", func(t *testing.T) {
		traces.await(t, "RunWorkflow:Conversation")
		traces.await(t, "execute_tool finish") // by then the last call of the model has been exported
		chat, attributes := traces.await(t, "chat "+llmtest.Model)
		assert.Subset(t, attributes, map[string]string{
			"gen_ai.operation.name": "chat", "gen_ai.request.model": llmtest.Model, "gen_ai.conversation.id": "watched",
			"gen_ai.usage.input_tokens": "200", "gen_ai.usage.output_tokens": "20",
		})
		tool, attributes := traces.await(t, "execute_tool execute_bash")
		assert.Subset(t, attributes, map[string]string{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "execute_bash"})
		assert.NotEmpty(t, chat.ParentSpanId, "it lies under its activity")
		assert.NotEmpty(t, tool.ParentSpanId, "it lies under its activity")
		for name, span := range traces.spans.Range {
			assert.NotContains(t, fmt.Sprint(span), private, name)
		}
	})

	t.Run("health", func(t *testing.T) {
		rig.Until(t, "the worker to be ready", func() bool {
			code, _ := get(t, "/readyz")
			return code == http.StatusOK
		})
		temporal.Kill()
		code, why := get(t, "/readyz")
		assert.Equal(t, http.StatusServiceUnavailable, code)
		assert.Contains(t, why, "temporal")
		code, _ = get(t, "/healthz")
		assert.Equal(t, http.StatusOK, code)
	})

	t.Run("logs", func(t *testing.T) {
		worker.Signal(syscall.SIGTERM)
		logs := worker.Wait().Stderr
		for line := range strings.Lines(logs) {
			var record struct{ Level, Msg string }
			require.NoError(t, json.Unmarshal([]byte(line), &record), line)
			assert.NotEmpty(t, record.Level+record.Msg, line)
		}
		assert.Contains(t, logs, `"watched"`)
		assert.NotContains(t, logs, private)
	})
}
