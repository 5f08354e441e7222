// Durable has an agent announce a release through a tool of its own, which posts to a webhook once you approve.
// Kill it at any moment and run it again with the same id: it goes on, and nothing is announced twice.
//
//	go run ./examples/durable ID WEBHOOK_URL
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/steadyhands/steadyhands"
	"github.com/steadyhands/steadyhands/embedded"
	"github.com/steadyhands/steadyhands/event"
)

type announcement struct {
	Text string `json:"text" jsonschema:"What to announce, in one or two sentences."`
}

func announceTool(webhook string) steadyhands.Tool {
	// Destructive makes the gate ask. Without Repeatable, a call that a crash cuts off is not made again.
	return steadyhands.NewTool("announce", "Announce something to all users.", steadyhands.Traits{Destructive: true},
		func(ctx context.Context, args announcement) (string, error) {
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook, strings.NewReader(args.Text))
			if err != nil {
				return "", err
			}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return "", err
			}
			return response.Status, response.Body.Close()
		})
}

func ask(_ context.Context, action event.Action) steadyhands.Decision {
	fmt.Printf("Run %s %s? [y/N] ", action.Tool, event.Plain(string(action.Args)))
	var answer string
	_, _ = fmt.Scanln(&answer) // no answer is a no
	return steadyhands.Decision{Approve: answer == "y", Reason: "The user said no."}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: durable ID WEBHOOK_URL")
	}
	conversation, err := steadyhands.New(ctx, steadyhands.Options{
		Server:    embedded.Temporal,
		ID:        args[0],
		Task:      "Read CHANGELOG.md and announce the latest release.",
		Settings:  steadyhands.Settings{Workspace: "."},
		Tools:     []steadyhands.Tool{announceTool(args[1])},
		OnConfirm: ask,
	})
	if err != nil {
		return err
	}
	defer conversation.Close()
	status, err := conversation.Run(ctx)
	fmt.Println(status.State, status.Answer)
	return err
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}
