package cli

import (
	"context"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/internal/daemon"
)

func serverCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Start, stop or inspect the embedded server",
		Long: `Each home has one background server: Temporal on SQLite, its web UI and a worker. Commands start
it when they need it, and it is restarted after a crash.`,
		Example: `  steady server status
  steady server stop`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("choose start, stop, status or run") },
	}
	for _, sub := range []struct {
		name, short string
		work        action
	}{
		{"start", "Start it in the background, with this shell's keys as its default", s.serverStart},
		{"stop", "Stop it; open conversations go on at the next start", s.serverStop},
		{"status", "Show its pid, its address and the link to Temporal's UI; exit with 1 if it is down", s.serverStatus},
		{"run", "Run it in the foreground, as systemd and launchd want", s.serverRun},
	} {
		child := &cobra.Command{Use: sub.name, Short: sub.short, Example: "  steady server " + sub.name, Args: takes(), RunE: s.does(sub.work)}
		if sub.name != "run" {
			s.jsonFlag(child)
		}
		cmd.AddCommand(child)
	}
	return cmd
}

func (s *session) serverStart(ctx context.Context, _ []string) error {
	server, err := s.startServer(ctx)
	if err != nil {
		return err
	}
	return s.print(s.describeServer(server))
}

func (s *session) serverStop(ctx context.Context, _ []string) error {
	_, running, _ := daemon.Find(ctx, s.cfg) // one that does not answer is to be stopped all the same
	if err := daemon.Stop(ctx, s.cfg); err != nil {
		return err
	}
	report := s.describeServer(daemon.Info{})
	report.stopped = running
	return s.print(report)
}

func (s *session) serverStatus(ctx context.Context, _ []string) error {
	server, running, err := daemon.Find(ctx, s.cfg)
	if err == nil {
		err = s.print(s.describeServer(server))
	}
	if err == nil && !running {
		return exitError
	}
	return err
}

func (s *session) serverRun(ctx context.Context, _ []string) error {
	return daemon.Supervise(ctx, s.cfg)
}

type serverReport struct {
	daemon.Info
	Running bool `json:"running"`
	// Login is the UI's address with the token that it wants.
	Login string `json:"ui_login,omitempty"`
	Log   string `json:"log"`

	stopped bool
}

func (s *session) describeServer(server daemon.Info) serverReport {
	report := serverReport{Info: server, Running: server.PID != 0, Log: daemon.LogFile(s.cfg)}
	if login, err := url.Parse(server.UI); err == nil && server.UI != "" {
		login.Path, login.RawQuery = "/", url.Values{"token": {server.Token}}.Encode()
		report.Login = login.String()
	}
	return report
}

func (r serverReport) text(s *session) {
	if r.stopped {
		s.out.Println("Stopped the server. Open conversations go on at its next start.")
		return
	}
	if !r.Running {
		s.out.Println("The server is not running.")
		return
	}
	s.out.Println("The server is running.")
	s.out.Field("pid", strconv.Itoa(r.PID))
	s.out.Field("address", r.Address)
	s.out.Field("ui", r.Login)
	s.out.Field("log", r.Log)
}
