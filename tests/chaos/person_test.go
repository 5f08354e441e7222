//go:build chaos && linux

package chaos

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	querypb "go.temporal.io/api/query/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/steadyhands/steadyhands/tests/chaos/audit"
)

// conversation is one task, and what has been seen of it.
type conversation struct {
	seed  uint64
	steps int
	// witness is mounted in its sandbox. folder is its workspace, unless it works on a copy.
	witness, folder string

	mu sync.Mutex
	audit.Conversation
}

// person starts a conversation and keeps interfering until it ends, by Temporal's API alone.
type person struct {
	*conversation
	run  *run
	dice *rand.Rand
	// asked is the latest action that waited for the person.
	asked int
}

type status struct {
	State, Reason string
	Pending       *struct{ Action int }
}

var (
	workflowType = &commonpb.WorkflowType{Name: "Conversation"}
	taskQueue    = &taskqueuepb.TaskQueue{Name: "steady"}
)

func payload(value any) *commonpb.Payloads {
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(value)
	if err != nil {
		panic(err)
	}
	return payloads
}

func (p *person) attend(ctx context.Context) error {
	input := map[string]any{"task": taskOf(p.ID), "mounts": []string{p.witness + ":/witness"}}
	if p.folder != "" {
		input["workspace"] = p.folder
	}
	for started := false; ctx.Err() == nil; time.Sleep(between(p.dice, 200*time.Millisecond, time.Second)) {
		if !started {
			started = p.start(ctx, input)
			continue
		}
		switch p.run.temporal.runStatus(p.ID) {
		case enumspb.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED, enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		case enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING:
			if err := p.interfere(ctx); err != nil {
				return err
			}
		default:
			if p.run.calm.Load() || p.dice.IntN(4) > 0 {
				return nil
			}
			p.say(ctx)
		}
	}
	return nil
}

func (p *person) start(ctx context.Context, input any) bool {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := p.run.temporal.StartWorkflowExecution(ctx, &workflowservice.StartWorkflowExecutionRequest{
		Namespace: namespace, WorkflowId: p.ID, WorkflowType: workflowType, TaskQueue: taskQueue, Input: payload(input), RequestId: cryptorand.Text(),
		WorkflowIdReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
	})
	return err == nil || p.run.temporal.runStatus(p.ID) != enumspb.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED
}

// interfere sends signals whether or not a worker is there to take them.
func (p *person) interfere(ctx context.Context) error {
	if !p.run.calm.Load() {
		switch roll := p.dice.IntN(30); {
		case roll < 3:
			p.say(ctx)
		case roll < 4:
			p.signal(ctx, "pause", nil)
		case roll < 7 && p.asked > 1:
			p.signal(ctx, "confirm", 1+p.dice.IntN(p.asked-1))
		}
	}
	switch now := p.status(ctx); {
	case now.State == "PAUSED":
		p.signal(ctx, "resume", nil)
	case now.Pending != nil:
		return p.decide(ctx, now.Pending.Action)
	}
	return nil
}

func (p *person) decide(ctx context.Context, action int) error {
	p.asked = action
	switch roll := p.dice.IntN(6); {
	case roll == 0:
		// An early confirmation must approve nothing. One whose fate is unknown may yet arrive in time, and count.
		if !p.signal(ctx, "confirm", action+1) {
			return p.witnessConfirmation(action + 1)
		}
	case roll < 3:
		p.signal(ctx, "reject", map[string]any{"action": action, "reason": "not this one"})
	default:
		if err := p.witnessConfirmation(action); err != nil {
			return err
		}
		p.signal(ctx, "confirm", action)
	}
	return nil
}

func (p *person) witnessConfirmation(action int) error {
	file, err := os.OpenFile(filepath.Join(p.witness, "commands"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintln(file, "confirmed", action)
	return err
}

// status is empty if no worker answers.
func (p *person) status(ctx context.Context) (now status) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := p.run.temporal.QueryWorkflow(ctx, &workflowservice.QueryWorkflowRequest{
		Namespace: namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: p.ID}, Query: &querypb.WorkflowQuery{QueryType: "status"},
	})
	if err != nil || json.Unmarshal(answer.GetQueryResult().GetPayloads()[0].GetData(), &now) != nil {
		return status{}
	}
	return now
}

func (p *person) signal(ctx context.Context, name string, value any) (accepted bool) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := p.run.temporal.SignalWorkflowExecution(ctx, &workflowservice.SignalWorkflowExecutionRequest{
		Namespace: namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: p.ID}, SignalName: name, Input: payload(value),
	})
	if err == nil {
		p.run.signals.add(name)
	}
	return err == nil
}

// say sends the next numbered message, which also makes a conversation that has ended go on.
func (p *person) say(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	text := fmt.Sprintf("Message %d of the person.", len(p.Messages)+1)
	_, err := p.run.temporal.SignalWithStartWorkflowExecution(ctx, &workflowservice.SignalWithStartWorkflowExecutionRequest{
		Namespace: namespace, WorkflowId: p.ID, WorkflowType: workflowType, TaskQueue: taskQueue, Input: payload(struct{}{}),
		SignalName: "message", SignalInput: payload(text), RequestId: cryptorand.Text(),
	})
	p.Messages = append(p.Messages, audit.Message{Text: text, Accepted: err == nil})
	if err == nil {
		p.run.signals.add("message")
	}
}
