// Saved keeps a conversation in a folder or an S3 prefix, and adds one message to it on each run, on any machine.
// It uses the Temporal service at TEMPORAL_ADDRESS.
//
//	go run ./examples/saved LOCATION MESSAGE
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/steadyhands/steadyhands"
)

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: saved LOCATION MESSAGE")
	}
	location, message := args[0], args[1]
	conversation, err := steadyhands.Load(ctx, location, steadyhands.Options{})
	if errors.Is(err, fs.ErrNotExist) {
		conversation, err = steadyhands.New(ctx, steadyhands.Options{})
	}
	if err != nil {
		return err
	}
	defer conversation.Close()
	if err := conversation.SendMessage(ctx, message); err != nil {
		return err
	}
	status, err := conversation.Run(ctx)
	fmt.Println(status.State, status.Answer)
	return errors.Join(err, conversation.Save(ctx, location))
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}
