package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/internal/version"
)

// Program is one of the executables.
type Program string

// The programs. Only Steady can start the embedded server; its main function must call daemon.Main first.
const (
	Steady  Program = "steady"
	Starter Program = "starter"
	Worker  Program = "worker"
)

// group is a heading of the help, and the constructors of the commands below it.
type group struct {
	title    string
	commands []func(*session) *cobra.Command
}

func titled(title string, commands ...func(*session) *cobra.Command) group {
	return group{title, commands}
}

func (p Program) groups() []group {
	groups := []group{
		titled("Start", runCommand, replayCommand, importCommand, forkCommand),
		titled("Watch", listCommand, statusCommand, logsCommand, waitCommand, webCommand),
		titled("Steer", sendCommand, confirmCommand, rejectCommand, pauseCommand, resumeCommand, stopCommand, recoverCommand),
		titled("Review", diffCommand, applyCommand, rewindCommand, exportCommand),
		titled("Look after", agentsCommand, doctorCommand, rmCommand, gcCommand),
	}
	if p == Steady {
		groups = append(groups, titled("Serve", serverCommand, envCommand, workerCommand))
	}
	return groups
}

func (p Program) command(s *session) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := workerCommand(s)
	if p != Worker {
		root = p.clientCommand(s)
	}
	root.Version = version.String()
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().StringVar(&s.configFile, "config", "", "read the settings from this `FILE` (default $STEADY_HOME/config.toml)")
	p.adopt(root)
	return root
}

func (p Program) clientCommand(s *session) *cobra.Command {
	root := &cobra.Command{
		Use:   string(p),
		Short: "Run coding agents that cannot be lost",
		Long: `Steadyhands runs a coding agent in a sandbox, as a Temporal workflow. A conversation goes on
when you close the terminal, and picks up where it was after a crash or a reboot.`,
		Example: `  steady run "make the failing test pass"
  steady diff --last
  steady send --last "now add a test for the empty case"`,
	}
	for _, g := range p.groups() {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title + ":"})
		for _, build := range g.commands {
			cmd := build(s)
			cmd.GroupID = g.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// adopt puts the program's own name in the examples, and keeps flags in the order of their importance.
func (p Program) adopt(cmd *cobra.Command) {
	name := string(p) + " "
	if p == Worker {
		name = ""
	}
	cmd.Example = strings.ReplaceAll(cmd.Example, "steady ", name)
	cmd.Flags().SortFlags = false
	for _, child := range cmd.Commands() {
		p.adopt(child)
	}
}
