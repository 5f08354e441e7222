package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// TestMain lets this binary stand in for a server, and for a worker that gets killed.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "server":
		_ = awkwardServer().Run(context.Background(), &sdk.StdioTransport{})
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		_ = awkwardServer().Run(context.Background(), &sdk.StdioTransport{})
		time.Sleep(time.Minute)
	case "worker":
		cfg := config.Default()
		cfg.MCP.File = os.Getenv("FILE")
		offered, _ := NewPool().Tools(context.Background(), cfg, "c")
		out, _ := run(context.Background(), offered, "s__pid", "{}")
		fmt.Println(out.Text)
		time.Sleep(time.Minute)
	default:
		os.Exit(m.Run())
	}
}

type awkwardArgs struct {
	Log   string `json:"log"`
	Bytes int    `json:"bytes"`
}

// awkwardServer has the faults that the reference servers lack, and lists two tools a page.
func awkwardServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "awkward"}, &sdk.ServerOptions{PageSize: 2})
	text := func(text string) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
	}
	add := func(name string, hints *sdk.ToolAnnotations, do func(context.Context, awkwardArgs, json.RawMessage) (*sdk.CallToolResult, error)) {
		server.AddTool(&sdk.Tool{Name: name, Annotations: hints, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				var args awkwardArgs
				_ = json.Unmarshal(request.Params.Arguments, &args)
				return do(ctx, args, request.Params.Arguments)
			})
	}
	dieOnce := func(_ context.Context, args awkwardArgs, _ json.RawMessage) (*sdk.CallToolResult, error) {
		before, _ := os.ReadFile(args.Log)
		_ = os.WriteFile(args.Log, append(before, 'x'), 0o600)
		if len(before) == 0 {
			fmt.Fprintln(os.Stderr, "out of memory")
			os.Exit(1)
		}
		return text("survived")
	}
	add("die", nil, dieOnce)
	add("die_safely", &sdk.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false)}, dieOnce)
	add("pid", &sdk.ToolAnnotations{ReadOnlyHint: true}, func(context.Context, awkwardArgs, json.RawMessage) (*sdk.CallToolResult, error) {
		return text(fmt.Sprint(os.Getpid()))
	})
	add("finish", nil, func(_ context.Context, _ awkwardArgs, raw json.RawMessage) (*sdk.CallToolResult, error) {
		return text(string(raw))
	})
	add("hang", nil, func(ctx context.Context, args awkwardArgs, _ json.RawMessage) (*sdk.CallToolResult, error) {
		_ = os.WriteFile(args.Log, nil, 0o600)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	add("flood", nil, func(_ context.Context, args awkwardArgs, _ json.RawMessage) (*sdk.CallToolResult, error) {
		return text(strings.Repeat("hunter2hunter2 ", args.Bytes/15))
	})
	add("refuse", nil, func(context.Context, awkwardArgs, json.RawMessage) (*sdk.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "no such row"}
	})
	add("structured", nil, func(context.Context, awkwardArgs, json.RawMessage) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{StructuredContent: map[string]int{"rows": 3}}, nil
	})
	return server
}

func configWith(t *testing.T, text string) *config.Config {
	cfg := config.Default()
	cfg.Home = t.TempDir()
	cfg.Env = map[string]string{"PATH": os.Getenv("PATH"), "HOME": cfg.Home}
	cfg.MCP.File = filepath.Join(cfg.Home, "mcp.json")
	require.NoError(t, os.WriteFile(cfg.MCP.File, []byte(text), 0o600))
	return cfg
}

func oneServer(t *testing.T, format string, args ...any) *config.Config {
	return configWith(t, `{"mcpServers": {"s": `+fmt.Sprintf(format, args...)+`}}`)
}

func ownServer(t *testing.T, role string) *config.Config {
	self, err := os.Executable()
	require.NoError(t, err)
	return oneServer(t, `{"command": %q, "env": {"ROLE": %q}}`, self, role)
}

func open(t *testing.T, cfg *config.Config) []tools.Tool {
	pool := NewPool()
	t.Cleanup(pool.Close)
	offered, err := pool.Tools(t.Context(), cfg, "c")
	require.NoError(t, err)
	return offered
}

func named(offered []tools.Tool, name string) tools.Tool {
	for _, tool := range offered {
		if tool.Spec().Name == name {
			return tool
		}
	}
	panic("no tool " + name)
}

func run(ctx context.Context, offered []tools.Tool, name, args string) (tools.Output, error) {
	tool := named(offered, name)
	action := tools.Resolve([]event.ToolSpec{tool.Spec()}, name, args)
	if action.Fault != "" {
		return tools.Output{}, fmt.Errorf("%s", action.Fault)
	}
	return tool.Run(ctx, tools.Call{Action: action, Vision: true, Secrets: map[string]string{"PASSWORD": "hunter2hunter2"}})
}

func call(t *testing.T, offered []tools.Tool, name, args string, want event.Outcome) tools.Output {
	t.Helper()
	out, err := run(t.Context(), offered, name, args)
	require.NoError(t, err)
	require.Equal(t, want, out.Result.Outcome, out.Text)
	return out
}

func requireEnds(t *testing.T, pid string) {
	t.Helper()
	require.Regexp(t, `^\d+$`, pid)
	require.Eventually(t, func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
		return len(state) == 0 || state[0] == 'Z'
	}, 30*time.Second, 50*time.Millisecond)
}
