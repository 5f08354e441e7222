// Package stuck finds the loops an agent falls into. Activities reduce each event to a Mark; the workflow
// feeds the marks to a Detector, which is deterministic and keeps a fixed amount of state.
package stuck

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/steadyhands/steadyhands/event"
)

// Kind says what a Mark stands for.
type Kind uint8

// The kinds of mark. The zero Mark stands for nothing, and is ignored.
const (
	KindResult       Kind = iota + 1 // an action and what came of it
	KindStart                        // a command that goes on as a job
	KindWait                         // waiting, for a job or for time to pass
	KindMessage                      // a reply without actions
	KindCondensation                 // the model's view was made smaller
)

// Mark is the fingerprint of one thing that the agent did.
type Mark struct {
	// Event is the id of the reply or condensation.
	Event  int    `json:"e"`
	Kind   Kind   `json:"k"`
	Action uint64 `json:"a,omitempty"`
	Result uint64 `json:"r,omitempty"`
	// Error is set where the action could not run at all.
	Error bool `json:"x,omitempty"`
}

func (m Mark) repeats(other Mark) bool {
	other.Event = m.Event
	return m == other
}

// OfMessage marks a reply that has no actions. Its wording does not count.
func OfMessage(reply event.Event) Mark { return Mark{Event: reply.ID, Kind: KindMessage} }

// OfCondensation marks the condensation that is event id.
func OfCondensation(id int) Mark { return Mark{Event: id, Kind: KindCondensation} }

// OfResult marks action a of the reply that is event replyEvent, together with its result.
func OfResult(replyEvent int, a event.Action, result event.Event) Mark {
	var outcome event.Outcome
	if result.Result != nil {
		outcome = result.Result.Outcome
	}
	c := readCall(a)
	if c.waits(outcome) {
		return Mark{Event: replyEvent, Kind: KindWait}
	}
	mark := Mark{Event: replyEvent, Kind: KindResult, Action: c.fingerprint(), Error: outcome == event.OutcomeError}
	if outcome == event.OutcomeRunning && c.args["is_input"] == nil {
		// How much a job has printed by the time it is left running is a matter of chance.
		mark.Kind = KindStart
		return mark
	}
	mark.Result = fingerprintResult(result)
	return mark
}

// call is an action less the arguments that do not change what it does.
type call struct {
	tool    string
	command string
	args    map[string]any
}

var incidentalArgs = map[string]bool{"security_risk": true, "summary": true, "thought": true, "timeout": true}

func readCall(a event.Action) call {
	c := call{tool: a.Tool}
	_ = json.Unmarshal(a.Args, &c.args) // arguments that cannot be read count as none
	for name, value := range c.args {
		if incidentalArgs[name] || value == nil || value == false || value == "false" {
			delete(c.args, name)
		}
	}
	if command, ok := c.args["command"].(string); ok && a.Tool == event.ToolBash {
		c.command = strings.TrimSpace(command)
		delete(c.args, "command")
	}
	return c
}

var (
	// longSleep is how models poll by hand: five seconds or more, then a look.
	longSleep = regexp.MustCompile(`^sleep +([5-9]|[1-9][0-9]+|[1-9][mh])\b`)
	killByID  = regexp.MustCompile(`^kill( +-\w+)*( +%?[0-9]+)+`)
)

func (c call) waits(outcome event.Outcome) bool {
	switch {
	case outcome == event.OutcomeError || outcome == event.OutcomeRejected:
		return false
	case c.tool != event.ToolBash:
		return c.tool == event.ToolWait
	case outcome == event.OutcomeRunning:
		return c.command == ""
	}
	return longSleep.MatchString(c.command)
}

func (c call) fingerprint() uint64 {
	if c.command == "" || c.command == "C-c" {
		delete(c.args, "job") // each start of the same command gets a new number
	}
	sum := xxhash.New()
	fmt.Fprintf(sum, "%s\x00%s\x00", c.tool, c.command[len(killByID.FindString(c.command)):])
	if len(c.args) > 0 {
		_ = json.NewEncoder(sum).Encode(c.args) // sorts the keys; what was decoded always encodes
	}
	return sum.Sum64()
}

func fingerprintResult(e event.Event) uint64 {
	sum := xxhash.New()
	if r := e.Result; r != nil {
		_, _ = sum.WriteString(string(r.Outcome))
		if r.ExitCode != nil {
			fmt.Fprint(sum, *r.ExitCode, ";")
		}
	}
	for part := range withoutNoise(e.Text) {
		_, _ = sum.WriteString(part)
	}
	for _, image := range e.Images {
		_, _ = sum.Write(image.Data)
	}
	return sum.Sum64()
}
