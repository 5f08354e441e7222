package embedded

import (
	"go.opentelemetry.io/otel/sdk/resource"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
)

// Temporal describes its process for traces that are never sent, and refuses to start if the uid has no account,
// as in a container that runs with --user. It has no option for that, only this variable.
func init() {
	temporal.ServiceTracingModule = fx.Options(temporal.ServiceTracingModule, fx.Replace(resource.Empty()))
}
