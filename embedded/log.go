package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/log/tag"
)

// A serverLog passes on the server's errors. The rest is for those who run clusters, and shows at debug level.
type serverLog struct {
	to *slog.Logger
	// stopping quiets the errors of parts that see each other go.
	stopping atomic.Bool
}

// A fatalError is a panic in place of the server's exit, so that Start can return it.
type fatalError struct{ error }

func catchFatal(err *error) {
	switch problem := recover().(type) {
	case nil:
	case fatalError:
		*err = problem.error
	default:
		panic(problem)
	}
}

func newServerLog(to *slog.Logger) *serverLog {
	if to == nil {
		to = slog.New(slog.DiscardHandler)
	}
	return &serverLog{to: to}
}

func (l *serverLog) write(level slog.Level, message string, tags []tag.Tag) {
	if l.stopping.Load() {
		level = slog.LevelDebug
	}
	if l.to.Enabled(context.Background(), level) {
		l.to.LogAttrs(context.Background(), level, message, attributes(tags)...)
	}
}

func attributes(tags []tag.Tag) []slog.Attr {
	attrs := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attrs[i] = slog.Any(t.Key(), t.Value())
	}
	return attrs
}

var _ log.Logger = (*serverLog)(nil)

func (l *serverLog) Debug(string, ...tag.Tag)               {}
func (l *serverLog) Info(message string, tags ...tag.Tag)   { l.write(slog.LevelDebug, message, tags) }
func (l *serverLog) Warn(message string, tags ...tag.Tag)   { l.write(slog.LevelDebug, message, tags) }
func (l *serverLog) Error(message string, tags ...tag.Tag)  { l.write(slog.LevelError, message, tags) }
func (l *serverLog) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }
func (l *serverLog) Panic(message string, tags ...tag.Tag)  { l.Fatal(message, tags...) }

func (l *serverLog) Fatal(message string, tags ...tag.Tag) {
	if !l.stopping.Load() {
		panic(fatalError{fmt.Errorf("%s: %v", message, attributes(tags))})
	}
}
