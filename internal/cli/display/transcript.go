package display

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// How many lines are kept of a folded result and of a folded diff.
const (
	resultHead, resultTail = 3, 6
	diffHead, diffTail     = 30, 6
)

var fileHeader = regexp.MustCompile(`\A--- .*\n\+\+\+ .*\n`)

// unnumbered stands for the event of a line that begins none.
const unnumbered = -1

// Transcript writes a conversation's events as they come: one line for each action, with its result below.
type Transcript struct {
	Screen *Screen
	// Log makes it a complete record, with event numbers. Without it, the caller shows how each turn ends.
	Log bool
	// Full leaves nothing folded.
	Full bool
	// Typed is a message that the user has just written, which needs no echo.
	Typed string

	// Said is the agent's text, if that is the last thing that was shown.
	Said string
	// Differences counts the results of a replay that are not as recorded.
	Differences int

	reply int
	// open holds the reply's actions that have no result yet, and headed is the one whose line was written last.
	open   []event.Action
	headed int
	reason string
	live   liveArea
}

// Event writes the log's next event.
func (t *Transcript) Event(e event.Event) {
	streamed := t.live.advance(e)
	t.Screen.SetLive()
	switch {
	case e.Kind == event.KindMessage:
		t.message(e)
	case e.Reply != nil:
		t.step(e)
	case e.Result != nil:
		t.result(e, streamed)
	case e.State != nil:
		t.state(e.ID, e.State.To, e.State.Reason)
	case e.Kind == event.KindNote:
		t.aside(e, "note: "+event.Line(e.Text, 160))
	case e.Kind == event.KindCondensation:
		t.aside(e, "the model's view was condensed")
	case e.Kind == event.KindRewind && e.View != nil:
		t.write(e.ID, t.Screen.Paint(Yellow, fmt.Sprintf("↩ rewound to event %d", e.View.To)))
	case e.System != nil && t.Log:
		t.aside(e, "agent "+Line(e.System.Agent)+" with "+Count(len(e.System.Tools), "tool"))
	case e.Placement != nil && t.Full:
		t.aside(e, "sandbox host: "+cmp.Or(Line(e.Placement.Host), "none"))
	}
}

// Flush writes the actions that still wait for their turn.
func (t *Transcript) Flush() {
	for _, action := range t.open {
		if action.ID > t.headed {
			t.head(action)
		}
	}
}

// Delegate writes one action of a delegate.
func (t *Transcript) Delegate(name string, action event.Action) {
	t.write(unnumbered, t.fit(t.Screen.Paint(Cyan, "  ↳ "+Line(name)+" ")+t.Screen.Paint(Dim, Summary(action))))
}

// Summary is the line that stands for an action.
func Summary(action event.Action) string {
	summary := Line(cmp.Or(action.Summary, action.Tool))
	if action.Tool == event.ToolBash {
		return "$ " + summary
	}
	return summary
}

func (t *Transcript) write(id int, line string) {
	switch {
	case t.Log && id == unnumbered:
		line = "     " + line
	case t.Log:
		line = t.Screen.Paint(Dim, fmt.Sprintf("%4d ", id)) + line
	}
	t.Screen.Println(strings.TrimRight(line, " "))
}

// fit cuts a line off at the screen's edge.
func (t *Transcript) fit(line string) string {
	if t.Full {
		return line
	}
	width, _ := t.Screen.Size()
	return ansi.Truncate(line, max(width-6, 20), "…")
}

// prose writes text whole. On a terminal it breaks lines between words.
func (t *Transcript) prose(id int, mark string, style Style, text string) {
	if width, _ := t.Screen.Size(); t.Screen.Terminal {
		text = ansi.Wrap(strings.Join(lines(text), "\n"), max(width-8, 20), "")
	}
	for _, line := range lines(text) {
		t.write(id, mark+t.Screen.Paint(style, line))
		id, mark = unnumbered, strings.Repeat(" ", ansi.StringWidth(mark))
	}
}

func (t *Transcript) aside(e event.Event, line string) {
	t.write(e.ID, t.fit(t.Screen.Paint(Dim, "· "+line)))
	if t.Full {
		t.body(lines(e.Text))
	}
}

func (t *Transcript) body(body []string) {
	for _, line := range body {
		t.write(unnumbered, t.fit(t.Screen.Paint(Dim, "  │ ")+line))
	}
}

func (t *Transcript) message(e event.Event) {
	if t.Said = ""; e.Text == t.Typed {
		t.Typed = ""
		return
	}
	t.prose(e.ID, t.Screen.Paint(Cyan, "› "), Bold, e.Text)
}

func (t *Transcript) step(e event.Event) {
	t.reply, t.open, t.headed, t.Said = e.ID, slices.Clone(e.Reply.Actions), 0, e.Text
	if t.Screen.Terminal && !t.Log {
		t.Screen.Println("")
	}
	if t.Full {
		if e.Spend != nil && e.Spend.Calls > 0 {
			t.write(e.ID, t.Screen.Paint(Dim, "· "+dotted(Line(e.Reply.Model), tokens(*e.Spend), e.Spend.Price(), duration(latency(*e.Spend)))))
		}
		t.prose(e.ID, "", Dim, e.Reply.Reasoning)
	}
	t.prose(e.ID, "", "", e.Text)
	t.headNext()
}

// headNext announces the action whose turn it is. One that ends the turn is left to its result.
func (t *Transcript) headNext() {
	if len(t.open) > 0 && !slices.Contains([]string{event.ToolFinish, event.ToolDecline, event.ToolAsk}, t.open[0].Tool) {
		t.head(t.open[0])
	}
}

func (t *Transcript) head(action event.Action) {
	if t.headed == action.ID {
		return
	}
	t.headed, t.Said = action.ID, ""
	line := t.Screen.Paint(Cyan, "● ") + t.Screen.Paint(Bold, Summary(action))
	if action.Rating.Risk == event.RiskHigh {
		line += t.Screen.Paint(Red, "  HIGH risk")
	}
	t.write(t.reply, line)
	if preview := tools.Preview(action); t.Full && action.Tool == event.ToolBash && preview != action.Summary {
		t.prose(unnumbered, "    ", "", preview)
	}
}

func (t *Transcript) result(e event.Event, streamed string) {
	result := e.Result
	at := slices.IndexFunc(t.open, func(action event.Action) bool { return action.ID == result.Action })
	if at >= 0 {
		if result.Ending == nil {
			t.head(t.open[at])
		}
		t.open = slices.Delete(t.open, at, at+1)
	}
	switch {
	case result.Ending != nil && t.Log:
		t.prose(e.ID, t.Screen.Paint(Green, "◆ "), "", result.Ending.Message)
		t.body(lines(string(result.Ending.Outputs)))
	case result.Ending == nil:
		t.body(t.resultBody(e, streamed))
		t.write(e.ID, t.Screen.Paint(Dim, "  ╰ ")+t.verdict(e))
	}
	if result.Differs != "" {
		t.Differences++
		t.write(unnumbered, t.Screen.Paint(Yellow, "  ≠ differs from the recording: "+Line(result.Differs)))
	}
	t.headNext()
}

func (t *Transcript) resultBody(e event.Event, streamed string) []string {
	switch {
	case e.Result.Plan != nil:
		return t.Screen.plan(e.Result.Plan)
	case e.Result.Diff != "":
		patch := e.Result.Diff
		if e.Result.Tool == event.ToolEditor {
			patch = fileHeader.ReplaceAllString(patch, "") // the action's line names the file
		}
		diff := t.fold(patch, diffHead, diffTail)
		for i, line := range diff {
			diff[i] = t.Screen.DiffLine(line)
		}
		return diff
	case isLookUp(e.Result) && !t.Full:
		return nil
	}
	text := strings.TrimPrefix(e.Text, streamed)
	if code := e.Result.ExitCode; code != nil {
		// The verdict says it. Notes may follow, each in brackets.
		said := fmt.Sprintf("[exit code %d]", *code)
		if at := strings.LastIndex(text, said); at >= 0 {
			text = text[:at] + strings.TrimPrefix(text[at+len(said):], "\n")
		}
	}
	body := t.fold(text, resultHead, resultTail)
	for i, line := range body {
		body[i] = t.Screen.Paint(Dim, line)
	}
	return body
}

// fold returns the lines to show of a text. It folds first, so that what is left out need not be made harmless.
func (t *Transcript) fold(text string, head, tail int) []string {
	if !t.Full {
		text = strings.Join(fold(strings.Split(strings.Trim(text, "\n"), "\n"), head, tail), "\n")
	}
	return lines(text)
}

// isLookUp reports whether a result is of use to the model alone.
func isLookUp(result *event.Result) bool {
	return result.Outcome == event.OutcomeOK && result.Diff == "" &&
		slices.Contains([]string{event.ToolEditor, event.ToolGlob, event.ToolGrep, event.ToolThink}, result.Tool)
}

func (t *Transcript) verdict(e event.Event) string {
	result := e.Result
	word, style := Line(string(result.Outcome)), Yellow
	switch result.Outcome {
	case event.OutcomeOK:
		style = Green
	case event.OutcomeFailed, event.OutcomeError:
		style = Red
	case event.OutcomeRunning:
		word = "still running"
	case event.OutcomeUnknown:
		word = "outcome unknown"
	}
	if result.ExitCode != nil && *result.ExitCode != 0 {
		word = fmt.Sprintf("exit %d", *result.ExitCode)
	}
	var details string
	switch {
	case result.Delegate != "" && e.Spend != nil:
		details = dotted(Line(result.Delegate), Count(e.Spend.Steps, "step"), e.Spend.Price())
	case len(e.Images) > 0:
		details = Count(len(e.Images), "image")
	case isLookUp(result) && result.Tool != event.ToolThink:
		details = Count(1+strings.Count(strings.TrimSpace(e.Text), "\n"), "line")
	}
	return dotted(t.Screen.Paint(style, word), t.Screen.Paint(Dim, details))
}

// state writes why the conversation waits. The log and the status tell of the same wait, which is written once.
func (t *Transcript) state(id int, state event.State, reason string) {
	settled := state.Ended() || state.NeedsPerson()
	switch {
	case settled && t.Log && id != unnumbered:
		t.write(id, t.Screen.Headline(event.Status{State: state, Reason: reason}))
	case !settled && reason != "" && reason != t.reason:
		t.reason = reason
		t.write(id, t.Screen.Headline(event.Status{State: state, Reason: reason}))
	}
}
