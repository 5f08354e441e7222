package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/tools"
)

// equip gathers the tools that are not built in, but for those of MCP servers.
func (a *Activities) equip(ctx context.Context, s *session, site *host.Site) error {
	if model, err := s.model(s.base.Status.Model); err == nil {
		s.sees = model.Info().Vision
	}
	if s.tools != nil {
		return nil
	}
	if s.library == nil {
		// The agent may have broken a file since the start. It goes on with the rest.
		s.library, _ = agents.LoadLibrary(a.Config.Home, site.Workspace)
	}
	if err := a.wakeAgent(ctx, s); err != nil {
		return err
	}
	s.tools = map[string]tools.Tool{}
	for _, tool := range slices.Concat(tools.Builtin(), s.library.Tools(), a.Tools, s.agent.Tools()) {
		s.tools[tool.Spec().Name] = tool
	}
	return nil
}

func (a *Activities) findTool(ctx context.Context, s *session, name string) (tools.Tool, error) {
	if tool, ok := s.tools[name]; ok {
		return tool, nil
	}
	offered, err := a.mcp.Tools(ctx, s.config, s.ref.root())
	if i := slices.IndexFunc(offered, func(tool tools.Tool) bool { return tool.Spec().Name == name }); i >= 0 {
		return offered[i], nil
	}
	return nil, errors.Join(fmt.Errorf("the tool %s is not available any more", name), err)
}

// understates reports whether the gate went by a description that makes an external tool look safer than it is.
func understates(rated, real event.ToolSpec) bool {
	return real.External && (!rated.External || rated.ReadOnly && !real.ReadOnly || real.Destructive && !rated.Destructive)
}
