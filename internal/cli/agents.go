package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/internal/cli/display"
)

func agentsCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "agents",
		Short:   "List the agents that --agent and delegate can name",
		Long:    "List the built-in agents, and those defined in Markdown in your home or the workspace.",
		Example: "  steady agents --workspace ~/src/app",
		Args:    takes(),
	}
	workspace := cmd.Flags().StringP("workspace", "w", "", "look in this `DIR` (default: the current folder)")
	s.jsonFlag(cmd)
	cmd.RunE = s.does(func(ctx context.Context, _ []string) error {
		s.reviveServer(ctx)
		known, unread := s.agentsIn(*workspace)
		if known != nil {
			if err := s.print(known); err != nil {
				return err
			}
		}
		return unread
	})
	return cmd
}

// agentsIn returns the agents that could be read, with an error for the rest.
func (s *session) agentsIn(workspace string) (agentList, error) {
	workspace, err := filepath.Abs(workspace)
	if err == nil {
		err = checkFolder("the workspace", workspace)
	}
	if err != nil {
		return nil, err
	}
	library, err := agents.LoadLibrary(s.cfg.Home, workspace)
	return library.Agents(), err
}

func (s *session) completeAgents(cmd *cobra.Command, _ []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if s.load() != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	known, _ := s.agentsIn(cmd.Flag("workspace").Value.String())
	for _, agent := range known {
		names = append(names, cobra.CompletionWithDesc(display.Line(agent.Name), display.Line(agent.Description)))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

type agentList []agents.Description

func (l agentList) text(s *session) {
	rows := [][]string{s.out.Heading("NAME", "SOURCE", "MODEL", "DESCRIPTION")}
	for _, agent := range l {
		rows = append(rows, []string{display.Line(agent.Name), display.Line(agent.Source), display.Line(agent.Model), display.Line(agent.Description)})
	}
	s.out.Table(rows)
}

func (l agentList) names() []string {
	names := make([]string, len(l))
	for i, agent := range l {
		names[i] = agent.Name
	}
	return names
}
