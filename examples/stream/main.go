// Stream shows an agent's work as it happens, and ends with a typed result. It uses the Temporal service at
// TEMPORAL_ADDRESS, so it does not link the server.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/steadyhands/steadyhands"
	"github.com/steadyhands/steadyhands/event"
)

type survey struct {
	Language string `json:"language" jsonschema:"The project's main language."`
	HasTests bool   `json:"has_tests"`
}

func run(ctx context.Context) error {
	conversation, err := steadyhands.New(ctx, steadyhands.Options{
		Task:     "Survey this project.",
		Settings: steadyhands.Settings{Workspace: ".", Agent: "explorer", OutputSchema: steadyhands.SchemaOf[survey]()},
	})
	if err != nil {
		return err
	}
	defer conversation.Close()
	for update, err := range conversation.Stream(ctx) {
		switch {
		case err != nil:
			return err
		case update.Text != nil:
			fmt.Print(event.Plain(update.Text.Delta))
		case update.Event != nil && update.Event.Result != nil:
			fmt.Printf("[%s: %s]\n", update.Event.Result.Tool, update.Event.Result.Outcome)
		}
	}
	state, err := conversation.State(ctx)
	if err != nil {
		return err
	}
	found, err := steadyhands.Outputs[survey](state.Status)
	fmt.Printf("%+v after %d steps, %s\n", found, state.Total.Steps, state.Total.Price())
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
