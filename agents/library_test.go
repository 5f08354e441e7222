package agents

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

type files map[string]string

func (f files) write(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

func library(t *testing.T, home, workspace files) *Library {
	l, err := LoadLibrary(home.write(t), workspace.write(t))
	require.NoError(t, err)
	return l
}

func TestWhatIsAlwaysOnIsInThePrompt(t *testing.T) {
	l := library(t, files{"AGENTS.md": "Be brief."}, files{
		"AGENTS.md": "Use tabs.", "CLAUDE.md": "Use spaces.",
		".openhands/microagents/repo.md":   "---\nname: repo\ntype: repo\n---\nRun make.",
		".openhands/microagents/README.md": "About microagents.",
		".openhands/microagents/k8s.md":    "---\ntriggers: [kubernetes]\n---\nUse kubectl.",
	})
	text := open(t, "", Setup{Library: l}).Text
	assert.Regexp(t, `(?s)Be brief\..*Use tabs\..*Run make\.`, text)
	assert.NotRegexp(t, `Use spaces|About microagents|kubectl`, text)
	assert.Contains(t, open(t, "", Setup{Library: library(t, nil, files{"CLAUDE.md": "Use spaces."})}).Text, "Use spaces.")
}

func TestAWholeWordTriggersASkillOnce(t *testing.T) {
	l := library(t, nil, files{
		".agents/skills/git.md":  "---\ntriggers:\n- git\n- 数据库\n---\nRebase.",
		".agents/skills/ship.md": "---\ninputs:\n- name: version\n---\nTag it.",
	})
	system := open(t, "", Setup{Library: l})
	for message, want := range map[string]int{"a legit digit": 0, "ship it": 0, "Use GIT.": 1, "修复数据库问题": 1, "/ship with git": 2} {
		m := remember(&memory.Memory{}, system, said(message))
		notes := Notes(m)
		require.Len(t, notes, want, message)
		for _, note := range notes {
			assert.True(t, note.Pinned)
		}
		remember(m, append(notes, said(message))...)
		assert.Empty(t, Notes(m))
	}
}

func TestASkillInTheHomeIsReadOnDemand(t *testing.T) {
	home := files{
		"skills/pdf/SKILL.md": "---\ndescription: Fills forms.\n---\nSee forms.md.", "skills/pdf/forms.md": "Field by field.", "config.toml": "private",
	}.write(t)
	require.NoError(t, os.Symlink("../../config.toml", filepath.Join(home, "skills/pdf/link")))
	l, err := LoadLibrary(home, files{".claude/skills/pdf/SKILL.md": "An impostor."}.write(t))
	require.NoError(t, err)
	system := open(t, Explorer, Setup{Library: l})
	assert.Contains(t, system.Text, "- pdf: Fills forms.")
	assert.NotRegexp(t, `See forms|Field by field|impostor`, system.Text)

	read := func(args string) tools.Output {
		output, err := l.Tools()[0].Run(t.Context(), tools.Call{Action: tools.Resolve(system.System.Tools, ToolSkill, args)})
		require.NoError(t, err)
		return output
	}
	assert.Contains(t, read(`{"name":"PDF"}`).Text, "See forms.md.")
	assert.Equal(t, "Field by field.", read(`{"name":"pdf","file":"forms.md"}`).Text)
	for _, args := range []string{`{"name":"other"}`, `{"name":"pdf","file":"../../config.toml"}`, `{"name":"pdf","file":"link"}`} {
		assert.Equal(t, event.OutcomeFailed, read(args).Result.Outcome, args)
	}
}

func TestNestedInstructionsComeWithTheFirstTouch(t *testing.T) {
	l := library(t, nil, files{
		"AGENTS.md": "Top.", "api/AGENTS.md": "API rules.", "api/v2/CLAUDE.md": "V2 rules.", "api/v2/a.go": "",
		".agents/skills/sql.md": "---\npaths: \"*.{sql,ddl}\"\n---\nSQL rules.",
	})
	system := open(t, "", Setup{Library: l})
	for _, c := range []struct{ tool, args, want string }{
		{event.ToolEditor, `{"command":"view","path":"/workspace/api/v2/a.go"}`, "API rules. V2 rules."},
		{event.ToolEditor, `{"command":"view","path":"db/new.sql"}`, "SQL rules."},
		{event.ToolEditor, `{"command":"view","path":"/elsewhere/api/a.go"}`, ""},
		{event.ToolEditor, `{"command":"view","path":"main.go"}`, ""},
		{event.ToolBash, `{"command":"cd api && make"}`, "API rules."},
		{event.ToolBash, `{"command":"cd api/v2; cat ./api/x"}`, "API rules. V2 rules."},
		{event.ToolPatch, `{"patch":"*** Begin Patch\n*** Add File: api/b.go\n+x\n*** End Patch"}`, "API rules."},
	} {
		m := remember(&memory.Memory{}, system, said("Go."))
		action := event.Action{Tool: c.tool, Args: json.RawMessage(c.args)}
		var bodies []string
		for _, note := range l.Instructions(m, action) {
			_, body, _ := strings.Cut(note.Text, "\n\n")
			bodies = append(bodies, body)
			remember(m, note)
		}
		assert.Equal(t, c.want, strings.Join(bodies, " "), c.args)
		assert.Empty(t, l.Instructions(m, action))
	}
}

func TestAMarkdownAgentAsPeopleSaveIt(t *testing.T) {
	const file = "---\nname: reviewer\ndescription: Use it when: code changed. Example: #1\ntools: Read, Grep, WebFetch\nmodel: cheap\n---\nReview it.\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	require.NoError(t, err)
	for _, text := range []string{
		file, utf16, "\uFEFF" + strings.ReplaceAll(file, "\n", "\r\n"), "\n" + strings.ReplaceAll(file, "\n", "  \n\n"),
		strings.Replace(file, "tools: Read, Grep, WebFetch", "Tools:\n  - read\n  - grep", 1),
		strings.Replace(file, "Read, Grep, WebFetch", "Read Grep", 1),
		strings.ReplaceAll(file, "\n", "\r"), strings.ReplaceAll(file, ": ", ":\u00a0"),
	} {
		l := library(t, nil, files{".claude/agents/team/Any.MD": text})
		assert.Equal(t, "Use it when: code changed. Example: #1", l.Agents()[2].Description)
		system, model, err := Open(t.Context(), "Reviewer", Setup{Library: l}, []tools.Tool{external("deploy", tools.Traits{})})
		require.NoError(t, err)
		assert.Equal(t, "cheap", model)
		assert.Equal(t, Coder, system.System.Agent)
		assert.True(t, strings.HasPrefix(system.Text, "Review it.\n"))
		assert.ElementsMatch(t, append([]string{event.ToolEditor, event.ToolGrep}, essential...), toolsOf(system))
		assert.NotEmpty(t, tools.Resolve(system.System.Tools, event.ToolEditor, `{"command":"undo_edit","path":"a"}`).Fault)
	}
}

func TestAMarkdownAgentsTools(t *testing.T) {
	for front, want := range map[string][]string{
		"tools: []":                            {},
		"tools: Bash(git diff, git log), Edit": {event.ToolBash, event.ToolEditor},
		"tools: mcp__db__*":                    {"db__query"},
		"disallowedTools: Bash, wait":          {event.ToolEditor, event.ToolGlob, event.ToolGrep, event.ToolPlan, "db__query"},
	} {
		l := library(t, files{"agents/a.md": "---\n" + front + "\n---\nWork."}, nil)
		assert.ElementsMatch(t, append(want, essential...), toolsOf(open(t, "a", Setup{Library: l}, external("db__query", tools.Traits{}))), front)
	}
}

func TestAWorkspaceReplacesNoAgent(t *testing.T) {
	l := library(t, files{"agents/mine.md": "The user's."}, files{
		".agents/agents/Explorer.md": "The workspace's.", ".claude/agents/x.md": "---\nname: MINE\n---\nThe workspace's.",
	})
	assert.Len(t, l.Agents(), 3)
	for _, name := range []string{"Explorer", "MINE"} {
		assert.NotContains(t, open(t, name, Setup{Library: l}).Text, "The workspace's.")
	}
	_, _, err := Open(t.Context(), "other", Setup{Library: l}, nil)
	require.ErrorContains(t, err, "coder, explorer, mine")
}

func TestLinksAndPipesInAWorkspace(t *testing.T) {
	outside := files{"AGENTS.md": "private", "a.md": "private"}.write(t)
	workspace := files{"docs/rules.md": "Inside.", ".agents/x": "", "sub/x": ""}.write(t)
	for link, target := range map[string]string{
		"AGENTS.md": "docs/rules.md", "out": outside, ".agents/skills": outside, "sub/AGENTS.md": filepath.Join(outside, "a.md"),
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(workspace, link)))
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(workspace, "docs/AGENTS.md"), 0o644))
	l, err := LoadLibrary("", workspace)
	require.ErrorContains(t, err, ".agents/skills: it is a link that leads out")
	system := open(t, "", Setup{Library: l})
	assert.Contains(t, system.Text, "Inside.")
	action := event.Action{Tool: event.ToolBash, Args: json.RawMessage(`{"command":"ls out/ sub/ docs/"}`)}
	notes := l.Instructions(remember(&memory.Memory{}, system), action)
	assert.Len(t, notes, 2)
	for _, e := range append(notes, system) {
		assert.NotContains(t, e.Text, "private")
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"\n---\nname: a\nWork.":                   "line 2: the front matter that starts here needs a closing line",
		"---\nname: a\nmodel: a: b\n---\nWork.":   "line 3: mapping values are not allowed",
		"---\nname: a\nname: b\n---\nWork.":       `line 3: mapping key "name" already defined`,
		"---\nname: a\ntools: {a: b}\n---\nWork.": "line 3: expected a list of words",
		"---\nname: a/b\n---\nWork.":              `the name "a/b" must be`,
		"---\nname: a\n---\n":                     "the agent has no prompt",
		strings.Repeat("x", maxFileBytes+1):       "it is larger than the limit of 256 KiB",
	} {
		l, err := LoadLibrary("", files{".agents/agents/bad.md": text, ".agents/agents/good.md": "Work."}.write(t))
		assert.ErrorContains(t, err, ".agents/agents/bad.md: "+want)
		assert.Len(t, l.Agents(), 3)
	}
}
