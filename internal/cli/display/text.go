package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/steadyhands/steadyhands/event"
)

// lineBytes is the most that is shown of a name, a reason or anything else that belongs on one line.
const lineBytes = 2000

// Line makes foreign text one harmless line.
func Line(text string) string { return event.Line(text, lineBytes) }

// Count words a number of things: "1 step", "1,200 steps".
func Count(n int, thing string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, thing, "")
}

// lines splits foreign text into harmless lines. Tabs become spaces, so that widths can be measured.
func lines(text string) []string {
	text = strings.Trim(strings.ReplaceAll(event.Plain(text), "\t", "    "), "\n")
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

func last(all []string, n int) []string { return all[max(len(all)-n, 0):] }

// fold keeps the head and the tail of many lines, and says how many lie between.
func fold(all []string, head, tail int) []string {
	hidden := len(all) - head - tail
	if hidden < 2 {
		return all
	}
	folded := append(all[:head:head], "… "+Count(hidden, "more line"))
	return append(folded, last(all, tail)...)
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " · ")
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(time.Second / 10).String()
	}
	return d.Round(time.Second).String()
}

func countdown(to time.Time) string { return max(time.Until(to), 0).Round(time.Second).String() }

func tokens(m event.Metrics) string {
	if m.InputTokens+m.OutputTokens == 0 {
		return ""
	}
	comma := func(n int) string { return humanize.Comma(int64(n)) }
	return fmt.Sprintf("%s in (%s cached) · %s out (%s reasoning)",
		comma(m.InputTokens), comma(m.CachedTokens), comma(m.OutputTokens), comma(m.ReasoningTokens))
}

func latency(m event.Metrics) time.Duration { return time.Duration(m.LatencyMS) * time.Millisecond }

// DiffLine colours one harmless line of a unified diff.
func (s *Screen) DiffLine(line string) string {
	switch {
	case strings.HasPrefix(line, "diff "), strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return s.Paint(Bold, line)
	case strings.HasPrefix(line, "@@"):
		return s.Paint(Cyan, line)
	case strings.HasPrefix(line, "+"):
		return s.Paint(Green, line)
	case strings.HasPrefix(line, "-"):
		return s.Paint(Red, line)
	}
	return line
}

func (s *Screen) plan(tasks []event.Task) []string {
	shown := make([]string, len(tasks))
	for i, task := range tasks {
		switch title := Line(task.Title); task.Status {
		case "done":
			shown[i] = s.Paint(Green, "[x] ") + s.Paint(Dim, title)
		case "in_progress":
			shown[i] = s.Paint(Cyan, "[>] ") + s.Paint(Bold, title)
		default:
			shown[i] = "[ ] " + title
		}
	}
	return shown
}
