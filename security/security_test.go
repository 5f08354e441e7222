package security_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/security"
)

type args map[string]any

func subject(sandbox, tool string, a args) security.Subject {
	raw, _ := json.Marshal(a)
	return security.Subject{
		Action: event.Action{Tool: tool, Args: raw}, Sandbox: sandbox, Workspace: "/workspace",
		Mounts: []string{"/srv/data:/data", "/srv/models:/models:ro"},
	}
}

func bash(sandbox, command string) security.Subject {
	return subject(sandbox, event.ToolBash, args{"command": command})
}

func analyzer(t testing.TB, cfg config.Security) security.Analyzer {
	a, err := security.New(cfg)
	require.NoError(t, err)
	return a
}

func label(r event.Rating) string {
	switch {
	case r.Denied:
		return "denied"
	case security.NeedsConfirmation(event.ConfirmRisky, r):
		return "ask"
	case security.NeedsConfirmation(event.ConfirmAlways, r):
		return "pass"
	case r.Allowed:
		return "allowed"
	}
	return "read"
}

type labelled struct{ label, sandbox, command string }

func commands(t testing.TB) (table []labelled) {
	data, err := os.ReadFile("testdata/commands.txt")
	require.NoError(t, err)
	var row labelled
	for line := range strings.SplitSeq(string(data), "\n") {
		if heading := strings.Fields(strings.Trim(line, "[]")); strings.HasPrefix(line, "[") && len(heading) == 2 {
			row.label, row.sandbox = heading[0], heading[1]
		} else if line != "" && line[0] != '#' {
			row.command = strings.ReplaceAll(line, "⏎", "\n")
			table = append(table, row)
		}
	}
	return table
}

func TestLabelledCommands(t *testing.T) {
	a, table := analyzer(t, config.Security{}), commands(t)
	require.Greater(t, len(table), 200)
	for _, row := range table {
		if rating := a.Rate(bash(row.sandbox, row.command)); label(rating) != row.label || rating.Reason == "" {
			t.Errorf("%q in %s: want %s, got %s (%s)", row.command, row.sandbox, row.label, label(rating), rating.Reason)
		}
	}
}

func TestTools(t *testing.T) {
	external := func(spec event.ToolSpec) security.Subject {
		s := subject("docker", "issues_close", args{"path": 3})
		spec.External = true
		s.Tool = spec
		return s
	}
	edit := func(sandbox, command, path string) security.Subject {
		return subject(sandbox, event.ToolEditor, args{"command": command, "path": path})
	}
	patch := func(header string) security.Subject {
		return subject("local", event.ToolPatch, args{"patch": "*** Begin Patch\n" + header + "\n*** End Patch"})
	}
	input := func(text string) security.Subject {
		return subject("docker", event.ToolBash, args{"command": text, "is_input": true})
	}
	labelledAs := func(command, risk string) security.Subject {
		return subject("docker", event.ToolBash, args{"command": command, "security_risk": risk})
	}
	for want, subjects := range map[string][]security.Subject{
		"read": {
			edit("local", "view", "main.go"), input(""), input("C-c"), labelledAs("ls", "MEDIUM"), external(event.ToolSpec{ReadOnly: true}),
			subject("local", event.ToolDelegate, args{"task": "git push"}), subject("local", event.ToolGrep, args{"pattern": "x"}),
		},
		"pass": {
			edit("local", "create", "/workspace/a.go"), edit("docker", "create", "/opt/a"), patch("*** Update File: a.go"),
			input("y"), input("ls"), external(event.ToolSpec{}), subject("docker", "mystery", nil),
		},
		"ask": {
			edit("docker", "view", "/root/.ssh/id_rsa"), edit("docker", "create", ".git/config"), edit("local", "insert", "../a"),
			patch("*** Delete File: .git/HEAD"), patch("*** Update File: a\n*** Move to: /etc/a"), input("git push"),
			subject("docker", event.ToolBash, args{"path": 3, "command": "git push", "security_risk": 0}),
			input(`os.system("git push")`), labelledAs("ls", "high"), labelledAs("git push --force", "LOW"),
			external(event.ToolSpec{Destructive: true}), subject("local", event.ToolGrep, args{"pattern": ".", "path": "~/.aws"}),
		},
	} {
		for _, s := range subjects {
			assert.Equal(t, want, label(analyzer(t, config.Security{}).Rate(s)), "%s %s", s.Action.Tool, s.Action.Args)
		}
	}
}

func TestRules(t *testing.T) {
	a := analyzer(t, config.Security{
		Allow: []string{"go test *", "git push origin topic-*", "uv run pytest", "timeout", "npm", "issues_*"},
		Deny:  []string{"npm publish", "git push --force", "git push -f", "issues_delete"},
	})
	for want, commands := range map[string][]string{
		"allowed": {"go test ./...", "cd a && go test 2>&1 | tail", "git push origin topic-1", "uv run pytest -x", "nice go test"},
		"pass":    {"go test && touch m", "go test > m", "go test $(touch m)", "PATH=. go test", "./go test", "timeout 5 touch m", "go testify"},
		"ask":     {"git push origin main", "go test; git push"},
		"denied":  {"npm publish", "bash -c 'npm --silent publish'", "git -C a push origin topic-1 -f", "/usr/bin/npm publish\n'"},
	} {
		for _, command := range commands {
			assert.Equal(t, want, label(a.Rate(bash("local", command))), command)
		}
	}
	assert.Equal(t, "allowed", label(a.Rate(subject("local", "issues_close", args{"security_risk": "HIGH"}))))
	assert.Equal(t, "denied", label(a.Rate(subject("local", "issues_delete", nil))))
	for _, rule := range []string{" ", "a && b"} {
		_, err := security.New(config.Security{Deny: []string{rule}})
		assert.ErrorContains(t, err, "security.deny")
	}
}

func TestPolicies(t *testing.T) {
	assert.False(t, security.NeedsConfirmation(event.ConfirmNever, event.Rating{Risk: event.RiskHigh}))
	assert.True(t, security.NeedsConfirmation("", event.Rating{Risk: event.RiskMedium}))
	assert.True(t, security.NeedsConfirmation(event.ConfirmAlways, event.Rating{}))
}

func TestWhatIsTooLargeToCheckAsks(t *testing.T) {
	for _, command := range []string{
		strings.Repeat("x", 3<<20), strings.Repeat("( ", 1000) + "ls" + strings.Repeat(" )", 1000),
		"a=xx" + strings.Repeat("; a=$a$a", 64), strings.Repeat("for a in 1 2 3 4; do ", 20) + "ls" + strings.Repeat("; done", 20),
		"echo 'sh x' > x; sh x",
	} {
		assert.Equal(t, "ask", label(analyzer(t, config.Security{}).Rate(bash("docker", command))), event.Line(command, 40))
	}
}

func TestOddExpansionsHideNothing(t *testing.T) {
	for _, odd := range []string{
		"${x@Q}", "${x@P}", "${x@A}", "${x@K}", "${x@k}", "${x@a}", "${x@E}", "${x@u}", "${!x}", "${!x*}", "${!x[@]}", "${x:?}", "${x[-3]}",
		"${x: -9:-9}", "${@:5:9}", "$((1/0))", "$((2**-1))", "$((1<<-1))", "$((x++))", "$((x[1]=2))", "{1..99999999999}", "@(a|b)", "${x//[/y}",
		"${x^^[}", "${#@}", "~nobody", "$'\\UFFFFFFFF'", "'%'", "$[1]", "${ ls; }", "$()", "${x:=}", "\\",
	} {
		for _, command := range []string{"echo " + odd + " ; git push", "git push; y=" + odd + " ", "git push; cat <<E\n" + odd + "\nE"} {
			assert.Equal(t, "ask", label(analyzer(t, config.Security{}).Rate(bash("docker", command))), command)
		}
	}
}

func FuzzRate(f *testing.F) {
	for _, row := range commands(f) {
		f.Add(row.command)
	}
	a := analyzer(f, config.Security{})
	f.Fuzz(func(t *testing.T, command string) {
		rating := a.Rate(bash("local", command))
		require.NotEmpty(t, rating.Reason)
		require.Equal(t, rating.Risk == event.RiskLow, rating.ReadOnly)
	})
}

func BenchmarkRate(b *testing.B) {
	a, s := analyzer(b, config.Security{}), bash("docker", `cd api && go test ./... 2>&1 | grep -v "^ok" | tail -20`)
	for b.Loop() {
		a.Rate(s)
	}
}
