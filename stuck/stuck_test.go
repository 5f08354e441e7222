package stuck_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/stuck"
)

var limits = config.Stuck{Repeats: 4, Errors: 3, Monologue: 3, Cycles: 3, Condensations: 10}

func mark(id int, tool, args string, outcome event.Outcome, text string) stuck.Mark {
	return stuck.OfResult(id, event.Action{Tool: tool, Args: json.RawMessage(args)},
		event.Event{Text: text, Result: &event.Result{Outcome: outcome}})
}

func run(id int, command string, outcome event.Outcome, text string) stuck.Mark {
	return mark(id, event.ToolBash, fmt.Sprintf(`{"command":%q}`, command), outcome, text)
}

// play numbers a story's events from 0, and carries the detector through JSON after each step.
//
//	a-z  a command with its usual result   U  a user's message   M  an agent's message   C  a condensation
//	E    a varying error   F  a failure that moves   N  a new command   X  a command that is cut off
//	S    starting a job    P  polling it             W  the wait tool   Z  sleeping, then looking
func play(t *testing.T, story string) *stuck.Detector {
	d, id := &stuck.Detector{}, 0
	for _, step := range story {
		varying := fmt.Sprint("line ", id)
		m, special := map[rune]stuck.Mark{
			'M': stuck.OfMessage(event.Event{ID: id, Text: varying}), 'C': stuck.OfCondensation(id),
			'E': run(id, "a", event.OutcomeError, varying), 'F': run(id, "a", event.OutcomeFailed, varying),
			'N': run(id, varying, event.OutcomeOK, ""), 'X': run(id, "a", event.OutcomeInterrupted, ""),
			'S': run(id, "serve", event.OutcomeRunning, varying), 'P': run(id, "", event.OutcomeRunning, ""),
			'W': mark(id, event.ToolWait, `{"seconds":9}`, event.OutcomeOK, ""), 'Z': run(id, "sleep 30; tail log", event.OutcomeOK, ""),
		}[step]
		if !special {
			m = run(id, string(step), event.OutcomeFailed, "the same")
		}
		if d.Observe(m); step == 'U' {
			d.Reset()
		}
		if id++; !strings.ContainsRune("UMCX", step) {
			id++
		}
		data, err := json.Marshal(d)
		require.NoError(t, err)
		require.Less(t, len(data), 1000)
		d = &stuck.Detector{}
		require.NoError(t, json.Unmarshal(data, d))
	}
	return d
}

func TestSituations(t *testing.T) {
	times := strings.Repeat
	loop := func(kind string, repeats, start int) *event.Loop {
		return &event.Loop{Type: kind, Repeats: repeats, Start: start}
	}
	for _, c := range []struct {
		name, story string
		want        *event.Loop
	}{
		{"one command", "a", nil},
		{"three repeats", "aaa", nil},
		{"four repeats", "aaaa", loop(stuck.RepeatingResult, 4, 0)},
		{"four, then a user's message", "aaaaU", nil},
		{"two more after it", "aaaaUaa", nil},
		{"four more after it", "aaaaUaaaa", loop(stuck.RepeatingResult, 4, 9)},
		{"a user's message midway", "MaaUaa", nil},
		{"four after an agent's message", "Maaaa", loop(stuck.RepeatingResult, 4, 1)},
		{"varied errors", "MEEEE", loop(stuck.RepeatingError, 4, 1)},
		{"three errors", "aEEE", loop(stuck.RepeatingError, 3, 2)},
		{"the same syntax error twice", "aa", nil},
		{"failures on differing lines or with varying output", "FFFF", nil},
		{"alternating", "ababab", loop(stuck.Cycle, 3, 0)},
		{"alternating around a user's message", "ababUab", nil},
		{"one round, then another twice", "abcdcd", nil},
		{"monologue", "MXMMM", loop(stuck.Monologue, 3, 2)},
		{"a result ends a monologue", "MXMMMaMM", nil},
		{"ten condensations", times("C", 10), loop(stuck.ContextWindow, 10, 0)},
		{"nine condensations", times("C", 9), nil},
		{"condensations between commands", times("NC", 10), nil},
		{"condensations between user's messages", times("UC", 10), nil},
		{"condensations, then a user's message", times("C", 10) + "U", nil},
		{"a loop through condensations", "aCaCaCa", loop(stuck.RepeatingResult, 4, 0)},
		{"a cycle of three", "N" + times("aab", 3), loop(stuck.Cycle, 3, 2)},
		{"a cycle of eight", times("abcdefgh", 3), loop(stuck.Cycle, 3, 0)},
		{"a cycle of eight, one short", times("abcdefgh", 3)[1:], nil},
		{"a cycle with messages", "aMaMaM", loop(stuck.Cycle, 3, 0)},
		{"a test between edits", times("aN", 20), nil},
		{"polling", "S" + times("P", 30), nil},
		{"looking between polls", "S" + times("aP", 30), nil},
		{"waiting", times("Wa", 30) + times("Z", 30), nil},
		{"starting a job again and again", "SSSS", loop(stuck.RepeatingResult, 4, 0)},
		{"starting, polling and killing", "SPkSPPkSk", loop(stuck.Cycle, 3, 0)},
	} {
		got := play(t, c.story).Check(limits)
		if assert.Equal(t, c.want, got, c.name) && got != nil {
			assert.Contains(t, stuck.Describe(*got), fmt.Sprint(got.Repeats), c.name)
		}
	}
}

func TestThresholdsAreSettings(t *testing.T) {
	patient := config.Stuck{Repeats: 40, Cycles: 3}
	assert.Nil(t, play(t, strings.Repeat("a", 39)).Check(patient))
	assert.NotNil(t, play(t, strings.Repeat("a", 40)).Check(patient))
}

func TestFingerprints(t *testing.T) {
	of := func(text string) stuck.Mark { return run(0, "a", event.OutcomeFailed, text) }
	for a, b := range map[string]string{
		"pid 812 died": "pid 90412 died", `{"PID": 7}`: `{"PID": 81}`, "[1] 812\n": "[2] 9001\n", "sshd[812]: x": "sshd[9001]: x",
		"FAIL\tpkg\t0.012s": "FAIL\tpkg\t1.5s", "1 failed in 950 ms": "1 failed in 2.1 seconds", "real\t0m1.2s": "real\t1m13.04s",
		"2027-01-04T23:59:59.1Z x": "2027-01-05T00:00:01.25Z x", "Jan  4 11:41 a": "Jan  4 11:42 a", "at 1799062904": "at 1799062911",
		"/tmp/tmp.AbCd/x.go": "/tmp/tmp.Zy9/x.go", "at 0xc000123456": "at 0xc000abcdef", "see /out/7.txt": "see /out/12.txt",
	} {
		assert.Equal(t, of(a), of(b), a)
	}
	for a, b := range map[string]string{
		"3 failed in 1s": "2 failed in 1s", "a.go:12:34: x": "a.go:13:34: x", "4 skipped": "5 skipped", "41%": "42%",
		"/tmp/x/a.go": "/tmp/x/b.go", "[1] 5 tests": "[1] 5 specs", "17\n": "18\n",
	} {
		assert.NotEqual(t, of(a), of(b), a)
	}
	with := func(args string) stuck.Mark { return mark(0, event.ToolEditor, args, event.OutcomeOK, "") }
	assert.Equal(t, with(`{"path":"a","command":"view","thought":"x"}`), with(`{"command":"view","security_risk":"LOW","path":"a"}`))
	assert.NotEqual(t, with(`{"view_range":[1,50]}`), with(`{"view_range":[51,100]}`))
}

func BenchmarkOfResult(b *testing.B) {
	const line = "--- FAIL: TestParse/case_12 (0.03s)\n    parse_test.go:118: the reader returned an unexpected token\n"
	output := strings.Repeat(line, 30_000/len(line))
	for b.Loop() {
		run(0, "go test ./...", event.OutcomeFailed, output)
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, steps := range []int{10, 10_000} {
		b.Run(fmt.Sprint("step=", steps), func(b *testing.B) {
			var d stuck.Detector
			for i := range steps {
				d.Observe(stuck.Mark{Event: i, Kind: stuck.KindResult, Action: uint64(i)})
			}
			for b.Loop() {
				d.Check(limits)
			}
		})
	}
}
