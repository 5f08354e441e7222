package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	enumspb "go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/cli/display"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/sandbox"
	"github.com/steadyhands/steadyhands/security"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tools/mcp"
)

// How long a check may take, and one that calls the model.
const (
	checkTimeout = 10 * time.Second
	probeTimeout = time.Minute
)

func doctorCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the model, Docker, Temporal and the store",
		Long:  "Check all that a run needs, and say how to mend what is missing. The exit code is 1 if anything is.",
		Example: `  steady doctor
  steady doctor --probe`,
		Args: takes(),
	}
	probe := cmd.Flags().Bool("probe", false, "also send the model one tiny request, which is billed")
	s.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s.begun = true
		report := s.examine(cmd.Context(), *probe)
		if err := s.print(report); err != nil || !slices.ContainsFunc(report, func(f finding) bool { return !f.OK && !f.Optional }) {
			return err
		}
		return exitError
	}
	return cmd
}

type finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	// Optional marks what a plain run from this machine can do without.
	Optional bool `json:"optional,omitempty"`
}

type diagnosis []finding

func (d diagnosis) text(s *session) {
	for _, f := range d {
		mark := s.out.Paint(display.Green, "✓")
		if !f.OK && f.Optional {
			mark = s.out.Paint(display.Yellow, "!")
		} else if !f.OK {
			mark = s.out.Paint(display.Red, "✗")
		}
		s.out.Linef("%s %-9s %s", mark, f.Name, strings.ReplaceAll(event.Plain(f.Detail), "\n", "\n            "))
	}
}

type check struct {
	name     string
	optional bool
	timeout  time.Duration
	run      func(context.Context) (string, error)
}

func (s *session) examine(ctx context.Context, probe bool) diagnosis {
	if err := s.load(); err != nil {
		return diagnosis{{Name: "settings", Detail: err.Error()}}
	}
	// The workers of an outside service have their own keys and Docker.
	checks := []check{
		{"settings", false, checkTimeout, s.checkSettings},
		{"home", false, checkTimeout, s.checkHome},
		{"store", false, checkTimeout, s.checkStore},
		{"model", !s.embedded, probeTimeout, func(ctx context.Context) (string, error) { return s.checkModel(ctx, probe) }},
		{"docker", !s.embedded || s.cfg.Sandbox.Kind == event.SandboxLocal, checkTimeout, s.checkDocker},
		{"temporal", false, checkTimeout, s.checkTemporal},
		{"agents", false, checkTimeout, s.checkAgents},
		{"mcp", !s.embedded, checkTimeout, s.checkMCP},
		{"git", true, checkTimeout, checkGit},
	}
	report := make(diagnosis, len(checks))
	var group errgroup.Group
	for i, c := range checks {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, c.timeout)
			defer cancel()
			detail, err := c.run(ctx)
			if err != nil {
				detail = err.Error()
			}
			report[i] = finding{Name: c.name, OK: err == nil, Detail: detail, Optional: c.optional}
			return nil
		})
	}
	_ = group.Wait()
	return report
}

func (s *session) checkSettings(context.Context) (string, error) {
	_, err := security.New(s.cfg.Security)
	if err == nil && s.embedded {
		err = s.checkSecrets(nil)
	}
	return cmp.Or(s.cfg.File, "no file; the environment and the defaults hold"), err
}

// checkMCP reads the file and starts no server, since to start one may download and run a package.
func (s *session) checkMCP(context.Context) (string, error) {
	names, err := mcp.Check(s.cfg)
	return cmp.Or(strings.Join(names, ", "), "no servers"), err
}

func (s *session) checkHome(context.Context) (string, error) {
	err := os.MkdirAll(s.cfg.Home, 0o700)
	if err == nil {
		var dir string
		if dir, err = os.MkdirTemp(s.cfg.Home, "doctor"); err == nil {
			return s.cfg.Home, os.Remove(dir)
		}
	}
	return "", fmt.Errorf("%w; set STEADY_HOME to a folder that you can write", err)
}

func (s *session) checkStore(ctx context.Context) (string, error) {
	files, err := store.Open(ctx, s.cfg)
	if err != nil {
		return "", err
	}
	bases, err := store.ListBases(ctx, files)
	return store.Locate(files, "") + ", with " + display.Count(len(bases), "conversation"), err
}

func (s *session) checkModel(ctx context.Context, probe bool) (string, error) {
	model, err := llm.Open(s.cfg, "")
	if err != nil {
		return "", err
	}
	info := model.Info()
	detail := info.Name + " at " + info.Endpoint
	if !info.Priced {
		detail += "; its price is unknown, so a budget needs llm.input_price and llm.output_price"
	}
	if probe {
		_, err = model.Complete(ctx, llm.Request{Messages: []*llm.Message{{Role: llm.User, Text: "Answer with the one word: ready"}}})
		detail += "; it answers"
	}
	return detail, err
}

func (s *session) checkDocker(ctx context.Context) (string, error) {
	version, err := sandbox.Check(ctx, s.cfg)
	return "engine " + version, err
}

func (s *session) checkTemporal(ctx context.Context) (string, error) {
	options, kind := s.outside, "outside"
	if s.embedded {
		if !s.hasHadServer() && s.program == Steady {
			return "embedded; the first run starts it", nil
		}
		server, err := s.ensureServer(ctx)
		if err != nil {
			return "", err
		}
		options, kind = ClientOptions(server), "embedded"
	}
	connection, err := client.Dial(ctx, options)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	where := fmt.Sprintf("%s, at %s", kind, cmp.Or(options.HostPort, temporal.DefaultHostPort))
	queue, err := connection.DescribeTaskQueue(ctx, s.cfg.Worker.TaskQueue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err == nil && !s.embedded && len(queue.Pollers) == 0 {
		err = fmt.Errorf("%s, but no worker polls the task queue %q; start one with `steady worker`", where, s.cfg.Worker.TaskQueue)
	}
	return where, err
}

func (s *session) checkAgents(context.Context) (string, error) {
	known, err := s.agentsIn("")
	return strings.Join(known.names(), ", "), err
}

func checkGit(ctx context.Context) (string, error) {
	version, err := exec.CommandContext(ctx, "git", "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%w; --repo needs git", err)
	}
	return strings.TrimSpace(string(version)), nil
}
