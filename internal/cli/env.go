package cli

import (
	"context"

	"github.com/spf13/cobra"
	temporal "go.temporal.io/sdk/client"
)

func envCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the variables with which the temporal CLI reaches the embedded server",
		Long: `Start the embedded server, and print the lines that point the stock temporal CLI at it. They hold
its token. Conversations that are started that way use this shell's keys.`,
		Example: `  eval "$(steady env)"
  temporal workflow execute --type Conversation --task-queue steady --input '"say hello"'`,
		Args: takes(),
	}
	s.jsonFlag(cmd)
	cmd.RunE = s.does(func(ctx context.Context, _ []string) error {
		server, err := s.startServer(ctx)
		if err != nil {
			return err
		}
		return s.print(temporalEnv{Address: server.Address, Namespace: temporal.DefaultNamespace, APIKey: server.Token, TLS: "false"})
	})
	return cmd
}

type temporalEnv struct {
	Address   string `json:"TEMPORAL_ADDRESS"`
	Namespace string `json:"TEMPORAL_NAMESPACE"`
	APIKey    string `json:"TEMPORAL_API_KEY"`
	TLS       string `json:"TEMPORAL_TLS"`
}

func (e temporalEnv) text(s *session) {
	s.out.Linef("export TEMPORAL_ADDRESS=%s\nexport TEMPORAL_NAMESPACE=%s\nexport TEMPORAL_API_KEY=%s\nexport TEMPORAL_TLS=%s",
		quote(e.Address), quote(e.Namespace), quote(e.APIKey), e.TLS)
}
