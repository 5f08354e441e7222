package memory

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/sandbox/runner/clip"
)

//go:embed summary.md
var summaryPrompt string

const (
	// entryBytes is the most that the summary's writer reads of one text.
	entryBytes = 1500
	// smallestPiece is the size of record below which a request that overflows is not split again.
	smallestPiece = 2000
	// bytesPerWord is generous, so that a summary of the length asked for is not cut.
	bytesPerWord = 10
)

// summariser folds a record of steps into a summary, in as many requests as the model's window demands.
type summariser struct {
	Need
	limit int // bytes of summary
	spend event.Metrics
}

// summarise returns the summary of m's events before cut, which includes its earlier summary.
func (s *summariser) summarise(ctx context.Context, m *Memory, cut int) (string, error) {
	summary, record := m.view.Summary, recordOf(m.events, cut)
	if s.Model == nil {
		return s.excerpt(summary, record), nil
	}
	for piece := s.firstPiece(len(record)); record != ""; {
		head := leadingLines(record, piece)
		next, err := s.ask(ctx, summary, head)
		var failure *llm.Error
		switch {
		case err == nil:
			summary, record = next, record[len(head):]
		case !errors.As(err, &failure):
			return "", err
		case failure.Class != llm.Overflow:
			billed := *failure
			billed.Spend = s.spend.Plus(failure.Spend)
			return "", &billed
		default:
			s.spend = s.spend.Plus(failure.Spend)
			if piece = len(head) / 2; piece < smallestPiece {
				return s.excerpt(summary, record), nil
			}
		}
	}
	return s.excerpt(summary, ""), nil
}

// firstPiece is how many bytes of the record to try in one request.
func (s *summariser) firstPiece(all int) int {
	window := s.Model.Info().MaxInputTokens
	if window <= 0 {
		window = s.Window
	}
	if window <= 0 {
		return all
	}
	return max(bytesOf(window*fullPercent/100)-len(summaryPrompt)-2*s.limit, smallestPiece)
}

func (s *summariser) ask(ctx context.Context, summary, record string) (string, error) {
	question := fmt.Sprintf("<notes>\n%s\n</notes>\n\n<record>\n%s</record>\n\nWrite the new notes, in at most %d words.",
		orElse(summary, "(none yet)"), strings.ToValidUTF8(record, ""), s.limit/bytesPerWord)
	response, err := s.Model.Complete(ctx, llm.Request{
		Messages: []*llm.Message{{Role: llm.System, Text: summaryPrompt}, {Role: llm.User, Text: question}},
		Metadata: s.Metadata,
	})
	if err != nil {
		return "", err
	}
	s.spend = s.spend.Plus(response.Spend)
	if strings.TrimSpace(response.Text) == "" {
		return s.excerpt(summary, record), nil
	}
	return s.excerpt(response.Text, ""), nil
}

// excerpt fits a summary, and a record that no model has summarised, into the limit.
func (s *summariser) excerpt(summary, record string) string {
	const markerBytes = 64
	return clip.Text(strings.TrimSpace(summary+"\n"+record), s.limit-markerBytes)
}

func (s *summariser) spent() *event.Metrics {
	if s.spend == (event.Metrics{}) {
		return nil
	}
	return &s.spend
}

// leadingLines returns at most limit bytes from the start of text, in whole lines where that keeps over half of them.
func leadingLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if end := strings.LastIndexByte(text[:limit], '\n'); end > limit/2 {
		return text[:end+1]
	}
	return text[:limit]
}

// recordOf writes the events before cut as plain text, so that any model can read them without the agent's tools.
func recordOf(events []event.Event, cut int) string {
	var record strings.Builder
	write := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&record, "%s: %s\n", label, clip.Text(text, entryBytes))
		}
	}
	for _, e := range events {
		switch {
		case e.ID >= cut:
			return record.String()
		case e.Kind == event.KindMessage:
			write("USER", e.Text)
		case e.Result != nil:
			write(fmt.Sprintf("RESULT %d (%s)", e.Result.Action, verdict(*e.Result)), e.Text)
		case e.Reply != nil:
			write("AGENT", e.Text)
			for _, action := range e.Reply.Actions {
				write(fmt.Sprintf("CALL %d (%s)", action.ID, action.Tool), string(action.Args))
			}
		case !survives(e):
			write("NOTE", e.Text)
		}
	}
	return record.String()
}
