package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/clip"
	"github.com/steadyhands/steadyhands/tools"
)

const (
	maxDescriptionBytes = 8 << 10
	maxSchemaBytes      = 128 << 10
)

// errTransport is the code with which the SDK marks what failed between it and the server.
var errTransport = &jsonrpc.Error{Code: -32005}

// tool is one tool of a server.
type tool struct {
	server *server
	name   string // as the server knows it
	spec   event.ToolSpec
	// ownRisk is set where security_risk is our addition, which the server must not get.
	ownRisk bool
}

func newTool(s *server, described *sdk.Tool) (*tool, error) {
	hints := cmp.Or(described.Annotations, &sdk.ToolAnnotations{})
	traits := tools.Traits{
		ReadOnly: hints.ReadOnlyHint, Repeatable: hints.IdempotentHint,
		Destructive: hints.DestructiveHint == nil || *hints.DestructiveHint,
	}
	t := &tool{server: s, name: described.Name}
	// Providers want an object with properties, which servers leave out for a tool without arguments.
	root := objectOf(described.InputSchema)
	properties := objectOf(root["properties"])
	root["type"], root["properties"] = "object", properties
	if t.ownRisk = !traits.ReadOnly && properties[tools.RiskArgument] == nil; t.ownRisk {
		properties[tools.RiskArgument] = tools.RiskSchema()
	}
	schema, err := json.Marshal(root)
	if len(schema) > maxSchemaBytes {
		err = fmt.Errorf("its schema is over the limit of %d KiB", maxSchemaBytes>>10)
	}
	description := clip.Text(cmp.Or(described.Description, described.Title, described.Name), maxDescriptionBytes)
	t.spec = traits.Spec(toolName(s.entry.name, described.Name), description, schema)
	t.spec.External = true
	return t, err
}

func objectOf(value any) map[string]any {
	if object, ok := value.(map[string]any); ok && object != nil {
		return object
	}
	return map[string]any{}
}

// plainServerName cannot blur where the server's name ends, and starts with a letter, as Gemini demands.
var plainServerName = regexp.MustCompile(`^[a-zA-Z](_?[a-zA-Z0-9-])*$`)

// toolName is SERVER__TOOL, with a hash where that had to be altered. It depends on nothing else, so it is the same
// after a restart whichever servers are up, and no built-in tool has two underscores in a row.
func toolName(server, tool string) string {
	name := server + "__" + tool
	if plainServerName.MatchString(server) && name == tools.ValidName(name) {
		return name
	}
	sum := sha256.Sum256([]byte(server + "\x00" + tool))
	prefix := strings.TrimLeft(tools.ValidName(server), "0123456789_-")
	name = tools.ValidName(cmp.Or(prefix[:min(len(prefix), 20)], "mcp") + "__" + tool)
	return fmt.Sprintf("%s_%x", name[:min(len(name), tools.MaxNameLength-9)], sum[:4])
}

func (t *tool) Spec() event.ToolSpec { return t.spec }

// fate is what is known of a call that got no result.
type fate int

const (
	unreached fate = iota // the server could not be started
	refused               // it answered with an error
	forgotten             // it no longer knows the session, so the call did not run
	cutOff                // the connection broke
	overdue               // time ran out, or the caller gave up
)

func (t *tool) Run(ctx context.Context, call tools.Call) (tools.Output, error) {
	var arguments map[string]json.RawMessage
	if err := json.Unmarshal(call.Action.Args, &arguments); err != nil {
		return t.failure(call, event.OutcomeError, "was not called: %v", err), nil
	}
	if t.ownRisk {
		delete(arguments, tools.RiskArgument)
	}
	result, what, err := t.attempt(ctx, arguments)
	if err != nil && (what == forgotten || what == cutOff && t.spec.Repeatable) {
		result, what, err = t.attempt(ctx, arguments)
	}
	switch {
	case err == nil:
		return t.output(call, result), nil
	case ctx.Err() != nil && t.spec.Repeatable:
		return tools.Output{}, ctx.Err()
	case what == unreached:
		return t.failure(call, event.OutcomeError, "cannot be reached, so the call did not run: %v", err), nil
	case what == refused || what == forgotten:
		return t.failure(call, event.OutcomeError, "answered with an error: %v", err), nil
	case t.spec.Repeatable:
		return t.failure(call, event.OutcomeError, "did not finish the call: %v\nThe next call connects afresh.", err), nil
	}
	return t.failure(call, event.OutcomeUnknown, "did not finish the call: %v\nIt may or may not have taken effect, and "+
		"was not repeated. Check before you call it again. The next call connects afresh.", err), nil
}

func (t *tool) failure(call tools.Call, outcome event.Outcome, format string, cause error) tools.Output {
	text := fmt.Sprintf("The MCP server %q "+format, t.server.entry.name, cause)
	return tools.Output{Text: call.Bound(t.server.masker.String(text)), Result: event.Result{Outcome: outcome}}
}

func (t *tool) attempt(ctx context.Context, arguments map[string]json.RawMessage) (*sdk.CallToolResult, fate, error) {
	c, err := t.server.connect(ctx)
	if err != nil {
		return nil, unreached, err
	}
	ctx, cancel := t.server.limit(ctx)
	defer cancel()
	// A write to a server that has stopped reading ends only when the pipe closes.
	defer context.AfterFunc(ctx, c.close)()
	result, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: t.name, Arguments: arguments})
	if err == nil {
		return result, 0, nil
	}
	what := fateOf(ctx, err)
	if what != refused || errors.Is(err, errTransport) {
		err = t.server.abandon(ctx, c, err)
	}
	return nil, what, err
}

func fateOf(ctx context.Context, err error) fate {
	var answer *jsonrpc.Error
	switch {
	case ctx.Err() != nil:
		return overdue
	case errors.Is(err, sdk.ErrSessionMissing):
		return forgotten
	case !errors.Is(err, sdk.ErrConnectionClosed) && errors.As(err, &answer) && answer.Code != errTransport.Code:
		return refused
	}
	return cutOff
}
