// Package trajectory reads and writes OpenHands' formats: trajectories to replay, and conversations that its SDK saved.
package trajectory

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// Script is a trajectory as steps that can run again without a model.
type Script struct {
	Task  string `json:"task"`
	Steps []Step `json:"steps"`
	// Unanswered are the user's messages after the last step.
	Unanswered []string `json:"unanswered,omitempty"`
}

// Step is one reply of the recorded agent: one action, or a message to the user.
type Step struct {
	// Messages are what the user said before it.
	Messages []string `json:"messages,omitempty"`
	// Reply has resolved actions without ids.
	Reply event.Event `json:"reply"`
	// Expect has an entry for each action.
	Expect []Expected `json:"expect,omitempty"`
}

// Expected is what the recording says came of an action. What it leaves nil is not compared.
type Expected struct {
	ExitCode *int  `json:"exit_code,omitempty"`
	Failed   *bool `json:"failed,omitempty"`
	// Output is a command's. The other tools word their answers differently from OpenHands'.
	Output *string `json:"output,omitempty"`
}

const quotedBytes = 80

// Differs says in one line how a result differs from the recording, or returns "".
func Differs(want Expected, got event.Event) string {
	if got.Result == nil {
		return ""
	}
	outcome, code := got.Result.Outcome, got.Result.ExitCode
	failed := outcome != event.OutcomeOK && outcome != event.OutcomeRunning
	switch {
	case want.ExitCode != nil && code == nil:
		return fmt.Sprintf("no exit code (%s), recorded %d", outcome, *want.ExitCode)
	case want.ExitCode != nil && *code != *want.ExitCode:
		return fmt.Sprintf("exit code %d, recorded %d", *code, *want.ExitCode)
	case want.Failed != nil && failed && !*want.Failed:
		return "succeeded in the recording, but now: " + event.Line(got.Text, 2*quotedBytes)
	case want.Failed != nil && !failed && *want.Failed:
		return "failed in the recording, but now succeeds"
	case want.Output != nil:
		return firstDifference(outputLines(*want.Output), outputLines(got.Text))
	}
	return ""
}

func firstDifference(want, got []string) string {
	quote := func(lines []string, i int) string {
		if i >= len(lines) {
			return "nothing more"
		}
		return `"` + event.Line(lines[i], quotedBytes) + `"`
	}
	for i := range max(len(want), len(got)) {
		if i >= len(want) || i >= len(got) || want[i] != got[i] {
			return fmt.Sprintf("the output has %s, recorded %s", quote(got, i), quote(want, i))
		}
	}
	return ""
}

// trailer matches what runners add after a command's output: a status in brackets, or the shell's prompt.
var trailer = regexp.MustCompile(`^(\[.*\]|\(no output\)|\S+@\S+:.* ?[#$])$`)

// outputLines is what a command printed, without blank lines and without the spacing, which depends on the terminal.
func outputLines(text string) []string {
	var lines []string
	for line := range strings.Lines(event.Plain(text)) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	for len(lines) > 0 && trailer.MatchString(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}

var builtinSpecs = sync.OnceValue(func() []event.ToolSpec {
	var specs []event.ToolSpec
	for _, tool := range tools.Builtin() {
		specs = append(specs, tool.Spec())
	}
	return specs
})
