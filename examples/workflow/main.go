// Workflow is a module of its own, with its own Temporal worker and workflow, of which a conversation is one step.
// It uses the Temporal service at TEMPORAL_ADDRESS.
//
//	go run -mod=mod . 'The login page is blank.'
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands"
)

const taskQueue = "tickets"

type verdict struct {
	Team string `json:"team" jsonschema:"The team that should take the ticket."`
}

// Triage asks an agent who should take a ticket.
func Triage(ctx workflow.Context, ticket string) (string, error) {
	settings := steadyhands.Settings{MaxIterations: 20, OutputSchema: steadyhands.SchemaOf[verdict]()}
	status, err := steadyhands.StartChild(ctx, "Triage this ticket: "+ticket, settings).Result(ctx)
	if err != nil {
		return "", err
	}
	decided, err := steadyhands.Outputs[verdict](status)
	return decided.Team, err
}

var listTeams = steadyhands.NewTool("list_teams", "List the teams that take tickets.", steadyhands.Traits{ReadOnly: true},
	func(context.Context, struct{}) (string, error) { return "web, billing, mobile", nil })

func run(ctx context.Context, ticket string) error {
	connection, err := client.DialContext(ctx, client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS")})
	if err != nil {
		return err
	}
	defer connection.Close()
	tickets := worker.New(connection, taskQueue, worker.Options{})
	tickets.RegisterWorkflow(Triage)
	stop, err := steadyhands.Register(ctx, connection, tickets, steadyhands.WorkerOptions{Tools: []steadyhands.Tool{listTeams}})
	if err != nil {
		return err
	}
	defer stop()
	if err := tickets.Start(); err != nil {
		return err
	}
	defer tickets.Stop()

	triage, err := connection.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: taskQueue}, Triage, ticket)
	if err != nil {
		return err
	}
	var team string
	err = triage.Get(ctx, &team)
	fmt.Println("Team:", team)
	return err
}

func main() {
	if err := run(context.Background(), strings.Join(os.Args[1:], " ")); err != nil {
		log.Fatal(err)
	}
}
