package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/steadyhands/steadyhands/event"
)

// git runs the host's git, only ever in folders that no sandbox has had.
type git struct {
	dir string
	env map[string]string
}

// repoVariables would point git at the repository of the caller, as from a hook.
var repoVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
}

func (g git) run(ctx context.Context, args ...string) ([]byte, error) {
	options := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}
	command := exec.CommandContext(ctx, "git", slices.Concat(options, args)...)
	command.Dir = g.dir
	for name, value := range g.env {
		if !slices.Contains(repoVariables, name) {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	command.Env = append(command.Env,
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(g.dir), "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never",
	)
	// In a session of its own, ssh has no terminal to prompt on, and ends with git.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	var complaint bytes.Buffer
	command.Stderr = &complaint
	output, err := command.Output()
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("git is not on this host's PATH: install it")
	default:
		return output, fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(event.Plain(complaint.String())), err)
	}
}
