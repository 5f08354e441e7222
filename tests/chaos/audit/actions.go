//go:build chaos && linux

package audit

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// tokenPattern matches the line that an action appends. No two calls that the model makes have the same.
var tokenPattern = regexp.MustCompile(`line-\d+-\d+`)

func (a action) token() string { return string(tokenPattern.Find(a.Args)) }

func (a action) risky() bool { return bytes.Contains(a.Args, []byte(`"HIGH"`)) }

func (c *inquiry) actions() (all []action) {
	for _, reply := range c.ofKind("reply") {
		all = append(all, reply.Reply.Actions...)
	}
	return all
}

func (c *inquiry) resultsOf(a action) []event {
	return slices.DeleteFunc(c.ofKind("result"), func(e event) bool { return e.Result.Action != a.ID })
}

func (c *inquiry) checkActions() {
	actions, told := c.actions(), c.lastPrompt().Results
	for _, line := range c.Witness {
		if tokenPattern.MatchString(line) && !slices.ContainsFunc(actions, func(a action) bool { return a.token() == line }) {
			c.broke(AtMostOnce, "%s ran, and is in no stored reply", line)
		}
	}
	for position, a := range actions {
		results := c.resultsOf(a)
		if len(results) != 1 {
			c.broke(TrueResults, "action %d has %d results", a.ID, len(results))
			continue
		}
		if a.token() == "" {
			continue
		}
		c.checkRuns(a, results[0])
		c.checkConfirmation(a)
		if results[0].Result.Outcome == "unknown" && !c.lostWithHost() && (position >= len(told) || !strings.Contains(told[position], "unknown")) {
			c.broke(TrueResults, "the model was not told that the outcome of action %d is unknown", a.ID)
		}
	}
}

func (c *inquiry) checkRuns(a action, result event) {
	runs, outcome := occurrences(c.Witness, a.token()), result.Result.Outcome
	c.count("actions")
	c.count("actions " + outcome)
	var truthful bool
	switch outcome {
	case "ok":
		truthful = runs > 0
	case "unknown":
		truthful = true
	case "interrupted":
		truthful = c.lostWithHost() && (runs == 0 || !strings.HasPrefix(result.Text, "Not run"))
	case "rejected", "error":
		truthful = runs == 0
	case "failed":
		// A command writes to the witness before anything that a full disk can fail. An edit that fails changes nothing.
		truthful = (runs > 0) == (a.Tool == "execute_bash")
	}
	if runs > 1 {
		c.broke(AtMostOnce, "action %d (%s) ran %d times", a.ID, a.token(), runs)
	} else if !truthful {
		c.broke(TrueResults, "action %d (%s) ran %d times, and its result is %s: %q", a.ID, a.token(), runs, outcome, result.Text)
	}
}

func (c *inquiry) checkConfirmation(a action) {
	ran := slices.Index(c.Witness, a.token())
	switch {
	case !a.risky():
	case ran < 0:
		c.count("risky actions that did not run")
	case slices.Contains(c.Witness[:ran], fmt.Sprint("confirmed ", a.ID)):
		c.count("risky actions confirmed")
	default:
		c.broke(Confirmed, "action %d (%s) ran", a.ID, a.token())
	}
}

// checkWorkspace expects the line of every command that succeeded, but for the last to succeed before each move.
func (c *inquiry) checkWorkspace() {
	actions := c.actions()
	var due []string
	var latest, host string
	var told bool
	for _, e := range c.events {
		switch {
		case e.Kind == "result" && e.Result.Outcome == "ok":
			i := slices.IndexFunc(actions, func(a action) bool { return a.ID == e.Result.Action })
			if due, latest = append(due, latest), ""; i >= 0 && actions[i].Tool == "execute_bash" {
				latest = actions[i].token()
			}
		case e.Kind == "note":
			told = told || strings.Contains(e.Text, "last checkpoint")
		case e.Kind == "placement":
			if host != "" {
				c.count("moves to another host")
				if !told {
					c.broke(WorkKept, "event %d moves it without a note", e.ID)
				}
			}
			latest, host, told = "", e.Placement.Host, false
		}
	}
	for _, token := range append(due, latest) {
		if times := occurrences(c.Workspace, token); token != "" && times != 1 {
			c.broke(WorkKept, "the workspace has %s %d times", token, times)
		}
	}
}
