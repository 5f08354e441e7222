package display

import (
	"cmp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

const (
	// How many lines the live area shows of the model's text and of a command's output, and the bytes that fill them.
	liveTextLines, liveOutputLines = 16, 8
	liveBytes                      = 8 << 10
	// progressInterval spaces the reports of a pull where each needs a line of its own.
	progressInterval = 2 * time.Second
	// FrameInterval is how often Draw moves the spinner on.
	FrameInterval = 100 * time.Millisecond
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// liveArea is what is under way and not yet in the log.
type liveArea struct {
	text   store.Live
	status event.Status
	// since is when the work in hand began.
	since time.Time
	// streamed is what a plain screen has been given of the command's output, and reported when it last got progress.
	streamed string
	reported time.Time
}

// advance drops the text that an event supersedes, and returns the part of it that has been written for good.
func (l *liveArea) advance(e event.Event) (streamed string) {
	streamed, l.streamed, l.text, l.since = l.streamed, "", store.Live{}, e.Time
	switch {
	case e.State != nil:
		l.status.State, l.status.Reason = e.State.To, e.State.Reason
	case e.Reply != nil:
		l.status.State, l.status.Doing = event.Running, ""
	}
	return streamed
}

func (l *liveArea) loading() bool { return cmp.Or(l.status.State, event.Loading) == event.Loading }

// Status takes in the workflow's own account.
func (t *Transcript) Status(status event.Status) {
	t.live.status = status
	t.state(unnumbered, status.State, status.Reason)
}

// Live takes in the text so far of the reply, command or pull in progress. A plain screen can take nothing back, so
// it gets the model's text only once the reply is stored.
func (t *Transcript) Live(live store.Live) {
	l := &t.live
	l.text = live
	switch {
	case t.Screen.Styled:
		t.Draw()
	case live.Action > 0 && strings.HasPrefix(live.Text, l.streamed):
		whole := live.Text[:strings.LastIndex(live.Text, "\n")+1]
		t.body(t.fold(whole[len(l.streamed):], liveOutputLines, liveOutputLines))
		l.streamed = whole
	case live.After == 0 && time.Since(l.reported) > progressInterval:
		l.reported = time.Now()
		t.body(last(lines(live.Text), 1))
	}
}

// Draw brings the live area up to date.
func (t *Transcript) Draw() {
	if !t.Screen.Styled {
		return
	}
	l := &t.live
	shown := lines(l.text.Text[max(len(l.text.Text)-liveBytes, 0):])
	if width, _ := t.Screen.Size(); l.text.Action == 0 && !l.loading() {
		shown = last(lines(ansi.Wrap(strings.Join(shown, "\n"), max(width-8, 20), "")), liveTextLines)
	} else {
		shown = last(shown, liveOutputLines)
		for i, line := range shown {
			shown[i] = t.Screen.Paint(Dim, "  │ "+line)
		}
	}
	frame := spinner[time.Now().UnixMilli()/FrameInterval.Milliseconds()%int64(len(spinner))]
	t.Screen.SetLive(append(shown, t.Screen.Paint(Cyan, string(frame))+" "+t.Screen.Paint(Dim, t.activity()))...)
}

// activity is the line beside the spinner.
func (t *Transcript) activity() string {
	l := &t.live
	if l.since.IsZero() {
		l.since = time.Now()
	}
	status, clock := l.status, max(time.Since(l.since), 0).Round(time.Second).String()
	doing := "thinking"
	switch {
	case l.loading():
		doing = "getting ready"
	case status.State != event.Running:
		doing = strings.ToLower(stateWords[status.State])
	case len(t.open) > 0:
		doing = "running"
	case status.Doing != "" && t.reply == 0:
		doing = Line(status.Doing)
	}
	if status.NextTry.After(time.Now()) {
		doing, clock = "waiting", "goes on in "+countdown(status.NextTry)
	}
	if status.Total.Calls == 0 {
		return dotted(doing, clock, "Ctrl-C detaches")
	}
	return dotted(doing, clock, Count(status.Total.Steps, "step"), status.Total.Price(), "Ctrl-C detaches")
}
