package worker

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"

	"github.com/steadyhands/steadyhands/config"
)

// telemetry is a worker's metrics, traces and health endpoints. What is not asked for costs nothing.
type telemetry struct {
	listen   string
	registry *prometheus.Registry
	closers  []func(context.Context) error
}

// observe adds metrics to the connection if worker.listen is set, and traces if OpenTelemetry's own variables
// name a collector.
func observe(ctx context.Context, cfg *config.Config, connection *temporal.Options) (*telemetry, error) {
	t := &telemetry{listen: cfg.Worker.Listen}
	if t.listen != "" {
		t.registry = prometheus.NewRegistry()
		t.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(t.registry), otelprometheus.WithoutScopeInfo())
		if err != nil {
			return nil, err
		}
		seconds := metric.NewView(metric.Instrument{Kind: metric.InstrumentKindHistogram}, metric.Stream{
			Aggregation: metric.AggregationExplicitBucketHistogram{Boundaries: []float64{.005, .02, .1, .5, 2, 10, 60, 600}},
		})
		meters := metric.NewMeterProvider(metric.WithReader(exporter), metric.WithView(seconds))
		connection.MetricsHandler = opentelemetry.NewMetricsHandler(opentelemetry.MetricsHandlerOptions{
			Meter: meters.Meter("steadyhands"), UseMonotonicCounters: true,
		})
	}
	if cfg.Env["OTEL_EXPORTER_OTLP_ENDPOINT"] == "" && cfg.Env["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] == "" {
		return t, nil
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("setting up traces: %w", err)
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "steadyhands")), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("setting up traces: %w", err)
	}
	tracers := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))
	otel.SetTracerProvider(tracers)
	t.closers = append(t.closers, tracers.Shutdown)
	tracing, err := opentelemetry.NewTracingInterceptor(opentelemetry.TracerOptions{DisableQueryTracing: true})
	connection.Interceptors = append(connection.Interceptors, tracing)
	return t, err
}

// serve offers /metrics, /healthz (the process lives) and /readyz (it takes work, and reaches Temporal and the store).
func (t *telemetry) serve(running context.Context, w *Worker) error {
	if t.listen == "" {
		return nil
	}
	t.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "steady_sandboxes", Help: "Sandboxes that are up."},
		func() float64 { return float64(w.host.Running()) }))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprintln(out, "ok") })
	mux.HandleFunc("GET /readyz", func(out http.ResponseWriter, _ *http.Request) {
		if err := w.check(running); err != nil {
			http.Error(out, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(out, "ok")
	})
	listener, err := net.Listen("tcp", t.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another worker.listen", err)
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	t.closers = append(t.closers, server.Shutdown)
	go func() { _ = server.Serve(listener) }()
	return nil
}

func (w *Worker) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if _, err := w.connection.CheckHealth(ctx, &temporal.CheckHealthRequest{}); err != nil {
		return fmt.Errorf("temporal: %w", err)
	}
	if _, err := w.activities.Store.List(ctx, "health/"); err != nil {
		return fmt.Errorf("store: %w", err)
	}
	return nil
}

func (t *telemetry) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for _, closer := range t.closers {
		_ = closer(ctx) // the process is on its way out
	}
}
