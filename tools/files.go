package tools

import (
	"context"
	"fmt"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/clip"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
)

const maxDiffBytes = 64 << 10

// runFiles carries out a request in the sandbox.
func runFiles(ctx context.Context, call Call, request files.Request) (Output, error) {
	response, err := call.Sandbox.Files(ctx, call.Key, call.Conversation, call.Secrets, request)
	if err != nil {
		return Output{}, fmt.Errorf("running %s: %w", call.Action.Tool, err)
	}
	if response.Failed {
		return failedWith("%s", response.Text), nil
	}
	out := succeeded(response.Text)
	if image := response.Image; image != nil {
		out.Images = []event.Image{event.Image(*image)}
		if err := CheckImage(out.Images[0]); err != nil {
			return failedWith("The image cannot be shown: %v.", err), nil
		}
	}
	var diff strings.Builder
	for _, change := range response.Changes {
		diff.WriteString(unifiedDiff(change))
	}
	out.Result.Diff = clip.Text(diff.String(), maxDiffBytes)
	return out, nil
}

func unifiedDiff(change files.Change) string {
	from, to := change.Path, change.Path
	if change.Created {
		from = "/dev/null"
	}
	if change.Deleted {
		to = "/dev/null"
	}
	header := fmt.Sprintf("--- %s\n+++ %s\n", from, to)
	diff, err := udiff.ToUnifiedDiff(from, to, change.Before, udiff.Lines(change.Before, change.After), udiff.DefaultContextLines)
	if err != nil || change.Omitted {
		return header + "[too large to show]\n"
	}
	if len(diff.Hunks) == 0 {
		return header
	}
	for _, hunk := range diff.Hunks {
		hunk.FromLine += change.Line - 1
		hunk.ToLine += change.Line - 1
	}
	return diff.String()
}
