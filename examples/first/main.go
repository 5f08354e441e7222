// First gives an agent a task in the current folder. It needs Docker and a model's key, and no server.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/steadyhands/steadyhands"
	"github.com/steadyhands/steadyhands/embedded"
)

func main() {
	ctx := context.Background()
	conversation, err := steadyhands.New(ctx, steadyhands.Options{
		Server:   embedded.Temporal,
		Task:     "Write hello.txt with a greeting.",
		Settings: steadyhands.Settings{Workspace: "."},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer conversation.Close()
	status, err := conversation.Run(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.State, status.Answer)
}
