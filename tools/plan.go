package tools

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/steadyhands/steadyhands/event"
)

//go:embed plan.md
var planDescription string

type planCommand string

const (
	planView    planCommand = "view"
	planReplace planCommand = "plan"
)

var (
	planCommands = choiceOf(planView, planReplace)
	planSchema   = &jsonschema.Schema{Type: "array", MaxItems: new(100), Items: &jsonschema.Schema{
		Type: "object",
		Properties: map[string]*jsonschema.Schema{
			"title":  {Type: "string", MinLength: new(1), MaxLength: new(300)},
			"status": choiceOf("todo", "in_progress", "done"),
			"notes":  {Type: "string", MaxLength: new(2000)},
		},
		PropertyOrder: []string{"title", "status", "notes"},
		Required:      []string{"title"},
	}}
)

type planArgs struct {
	Command  planCommand  `json:"command,omitempty"`
	TaskList []event.Task `json:"task_list,omitempty" jsonschema:"For plan: every task, finished ones included."`
}

func (a planArgs) replaces() bool {
	return a.Command == planReplace || a.Command == "" && a.TaskList != nil
}

func (a planArgs) summary() string {
	if !a.replaces() {
		return "view the plan"
	}
	return "plan: " + planProgress(a.TaskList)
}

func planTool() Tool {
	return newTyped(event.ToolPlan, planDescription, Traits{ReadOnly: true}, runPlan)
}

func runPlan(_ context.Context, call Call, args planArgs) (Output, error) {
	if !args.replaces() {
		return succeeded(planText(call.Plan)), nil
	}
	if args.TaskList == nil {
		return cannotRun("The plan command needs task_list. An empty list clears the plan."), nil
	}
	for i, task := range args.TaskList {
		args.TaskList[i].Status = cmp.Or(task.Status, "todo")
	}
	out := succeeded("The plan is saved: " + planProgress(args.TaskList) + ".")
	out.Result.Plan = args.TaskList
	return out, nil
}

func planProgress(plan []event.Task) string {
	done := 0
	for _, task := range plan {
		if task.Status == "done" {
			done++
		}
	}
	return fmt.Sprintf("%d of %d done", done, len(plan))
}

func planText(plan []event.Task) string {
	if len(plan) == 0 {
		return "There is no plan yet."
	}
	var text strings.Builder
	for i, task := range plan {
		fmt.Fprintf(&text, "%d. [%s] %s\n", i+1, task.Status, task.Title)
		if task.Notes != "" {
			fmt.Fprintf(&text, "   %s\n", task.Notes)
		}
	}
	return text.String()
}
