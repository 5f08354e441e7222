package embedded

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"
	"go.temporal.io/api/workflowservice/v1"
	sdktemporal "go.temporal.io/sdk/temporal"
	"go.temporal.io/server/api/adminservice/v1"
	enumsspb "go.temporal.io/server/api/enums/v1"
	persistencespb "go.temporal.io/server/api/persistence/v1"
	tokenspb "go.temporal.io/server/api/token/v1"
	"go.temporal.io/server/common"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/tasktoken"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// RestartFailure is the type of the retryable application error with which Recover fails an activity's attempt.
const RestartFailure = "WorkerRestarted"

const (
	recoveryIdentity = "steady-recovery"
	parallelRecovery = 8
)

// abandoned is the work that workers held when the last run ended.
type abandoned struct {
	activities    []*tokenspb.Task
	workflowTasks []*tokenspb.Task
	// sticky tasks wait in the private queue of a worker that is gone.
	sticky []*tokenspb.Task
}

// Recover hands back the tasks that workers held when the last run ended, which would otherwise wait for their
// timeouts. Each uses up one attempt. Call it before the worker starts; it never touches a task of this run.
func (s *Server) Recover(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(parallelRecovery)
	each := func(tasks []*tokenspb.Task, handBack func(context.Context, *tokenspb.Task) error) {
		for _, task := range tasks {
			group.Go(func() error {
				if err := handBack(ctx, task); err != nil && status.Code(err) != codes.NotFound {
					return fmt.Errorf("recover workflow %q: %w", task.WorkflowId, err)
				}
				return nil
			})
		}
	}
	each(s.abandoned.workflowTasks, s.failWorkflowTask)
	each(s.abandoned.sticky, s.redeliver)
	each(s.abandoned.activities, s.failActivity)
	s.abandoned = abandoned{}
	return group.Wait()
}

func restartFailure() *failurepb.Failure {
	return sdktemporal.GetDefaultFailureConverter().ErrorToFailure(sdktemporal.NewApplicationErrorWithOptions(
		"the worker restarted", RestartFailure, sdktemporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond}))
}

func (s *Server) failActivity(ctx context.Context, task *tokenspb.Task) error {
	token, err := tasktoken.NewSerializer().Serialize(task)
	if err != nil {
		return err
	}
	_, err = workflowservice.NewWorkflowServiceClient(s.conn).RespondActivityTaskFailed(ctx,
		&workflowservice.RespondActivityTaskFailedRequest{TaskToken: token, Identity: recoveryIdentity, Failure: restartFailure()})
	return err
}

func (s *Server) failWorkflowTask(ctx context.Context, task *tokenspb.Task) error {
	token, err := tasktoken.NewSerializer().Serialize(task)
	if err != nil {
		return err
	}
	_, err = workflowservice.NewWorkflowServiceClient(s.conn).RespondWorkflowTaskFailed(ctx,
		&workflowservice.RespondWorkflowTaskFailedRequest{
			TaskToken: token, Identity: recoveryIdentity, Failure: restartFailure(),
			Cause: enumspb.WORKFLOW_TASK_FAILED_CAUSE_RESET_STICKY_TASK_QUEUE,
		})
	return err
}

// redeliver has the task offered again. Nobody polls its sticky queue now, so it goes to the normal one.
func (s *Server) redeliver(ctx context.Context, task *tokenspb.Task) error {
	_, err := adminservice.NewAdminServiceClient(s.conn).RefreshWorkflowTasks(ctx, &adminservice.RefreshWorkflowTasksRequest{
		NamespaceId: task.NamespaceId,
		Execution:   &commonpb.WorkflowExecution{WorkflowId: task.WorkflowId, RunId: task.RunId},
	})
	return err
}

// findAbandoned reads the database before the server starts. Visibility could not be asked instead: it lags, and
// would take a call for each parked workflow.
func findAbandoned(ctx context.Context, db *sql.DB) (found abandoned, err error) {
	const running = ` JOIN current_executions USING (shard_id, namespace_id, workflow_id, run_id) WHERE current_executions.state <= ?`
	const columns = `SELECT namespace_id, workflow_id, run_id, t.data FROM `
	workflow, activity := new(persistencespb.WorkflowExecutionInfo), new(persistencespb.ActivityInfo)
	err = errors.Join(
		scan(ctx, db, columns+`executions t`+running, workflow, func(task *tokenspb.Task) { found.noteWorkflow(task, workflow) }),
		scan(ctx, db, columns+`activity_info_maps t`+running, activity, func(task *tokenspb.Task) { found.noteActivity(task, activity) }),
	)
	return found, err
}

// scan decodes each row's data into record, and calls note with a token that names the row's run.
func scan(ctx context.Context, db *sql.DB, query string, record proto.Message, note func(*tokenspb.Task)) error {
	rows, err := db.QueryContext(ctx, query, int(enumsspb.WORKFLOW_EXECUTION_STATE_RUNNING))
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var namespace, run primitives.UUID
		var workflow string
		var data sql.RawBytes
		if err := rows.Scan(&namespace, &workflow, &run, &data); err != nil {
			return err
		}
		if err := proto.Unmarshal(data, record); err != nil {
			return fmt.Errorf("workflow %q: %w", workflow, err)
		}
		note(&tokenspb.Task{NamespaceId: namespace.String(), WorkflowId: workflow, RunId: run.String()})
	}
	return rows.Err()
}

func (a *abandoned) noteWorkflow(task *tokenspb.Task, info *persistencespb.WorkflowExecutionInfo) {
	task.ScheduledEventId, task.StartedEventId = info.WorkflowTaskScheduledEventId, info.WorkflowTaskStartedEventId
	task.StartedTime, task.Attempt, task.Version = info.WorkflowTaskStartedTime, info.WorkflowTaskAttempt, info.WorkflowTaskVersion
	switch {
	case task.StartedEventId != common.EmptyEventID:
		a.workflowTasks = append(a.workflowTasks, task)
	case task.ScheduledEventId != common.EmptyEventID && info.StickyTaskQueue != "":
		a.sticky = append(a.sticky, task)
	}
}

func (a *abandoned) noteActivity(task *tokenspb.Task, info *persistencespb.ActivityInfo) {
	if info.StartedEventId != common.EmptyEventID {
		task.ScheduledEventId, task.ActivityId, task.Attempt = info.ScheduledEventId, info.ActivityId, info.Attempt
		task.Version, task.StartVersion, task.ActivityAttemptStamp = info.Version, info.StartVersion, info.Stamp
		a.activities = append(a.activities, task)
	}
}
