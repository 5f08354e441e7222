package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	gitPatience    = 5 * time.Second
	gitSettingsTTL = time.Minute
)

// gitSettings is what the caller's git says in a workspace.
type gitSettings struct {
	name, email string
	// The paths of hooks and of further configuration are as they are written.
	hooksPath string
	includes  []string
	read      time.Time
}

var gitCache, _ = lru.New[string, gitSettings](256)

// lookUpGit asks the host's git. Without one, it returns a stand-in for the name and the email.
func lookUpGit(ctx context.Context, spec Spec) gitSettings {
	env := callerEnv(spec.Config)
	if global := spec.Config.Env["GIT_CONFIG_GLOBAL"]; global != "" {
		env = append(env, "GIT_CONFIG_GLOBAL="+global)
	}
	key := digest(append(env, spec.Workspace)...)
	if info, err := os.Lstat(filepath.Join(spec.Workspace, ".git", "config")); err == nil {
		key += info.ModTime().String()
	}
	settings, cached := gitCache.Get(key)
	if !cached || time.Since(settings.read) > gitSettingsTTL {
		settings = readGitSettings(ctx, spec.Workspace, env)
		gitCache.Add(key, settings)
	}
	settings.name = cmp.Or(spec.Config.Env["GIT_AUTHOR_NAME"], settings.name, "Steadyhands")
	settings.email = cmp.Or(spec.Config.Env["GIT_AUTHOR_EMAIL"], settings.email, spec.Config.Env["EMAIL"], "steadyhands@localhost")
	return settings
}

func readGitSettings(ctx context.Context, workspace string, env []string) gitSettings {
	settings := gitSettings{read: time.Now()}
	listing := gitConfig(ctx, env, "-C", workspace, "config", "-z", "--get-regexp", `^(user\.(name|email)|core\.hookspath|include.*\.path)$`)
	for entry := range strings.SplitSeq(listing, "\x00") {
		switch key, value, _ := strings.Cut(entry, "\n"); key {
		case "":
		case "user.name":
			settings.name = value
		case "user.email":
			settings.email = value
		case "core.hookspath":
			settings.hooksPath = value
		default:
			settings.includes = append(settings.includes, value)
		}
	}
	return settings
}

// gitConfig runs `git config`, which runs nothing that a repository names. No git and no match both give "".
func gitConfig(ctx context.Context, env []string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gitPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "safe.directory=*"}, args...)...)
	cmd.Dir, cmd.Env = "/", env
	printed, _ := cmd.Output()
	return string(printed)
}

// env makes git in a container work as the caller, and leave alone the worktrees that it cannot see.
func (g gitSettings) env() []string {
	settings := [][2]string{
		{"user.name", g.name}, {"user.email", g.email}, {"safe.directory", "*"},
		{"commit.gpgsign", "false"}, {"tag.gpgsign", "false"}, {"gc.auto", "0"}, {"gc.worktreePruneExpire", "never"},
	}
	env := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(settings))}
	for i, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	return env
}
