//go:build chaos && linux

package chaos

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/steadyhands/steadyhands/tests/rig"
)

const (
	namespace   = "default"
	callTimeout = 5 * time.Second
)

// temporalServer is reached by bare gRPC, which never sends a call twice.
type temporalServer struct {
	*service
	workflowservice.WorkflowServiceClient
	address string
}

// lastingPorts returns free ports below the range that the kernel hands out, so that nothing takes one while its
// server is down.
func lastingPorts(count int) (ports []string) {
	for port := 10000 + os.Getpid()%9000; len(ports) < count; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			defer listener.Close()
			ports = append(ports, strconv.Itoa(port))
		}
	}
	return ports
}

func startPostgres(t *testing.T, dir, port string) {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	require.NotEmpty(t, installed, "the fault suite needs Debian's postgresql; `.ci/run make chaos` installs it")
	owner, err := user.Lookup("postgres")
	require.NoError(t, err)
	uid, _ := strconv.Atoi(owner.Uid)
	gid, _ := strconv.Atoi(owner.Gid)
	data := filepath.Join(dir, "postgres")
	require.NoError(t, os.Mkdir(data, 0o700))
	require.NoError(t, os.Chown(data, uid, gid))
	program := func(name string, args ...string) *exec.Cmd {
		command := exec.Command(filepath.Join(installed[0], name), args...)
		command.Dir = data
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
		return command
	}
	mustRun(t, program("initdb", "--auth=trust", "--no-sync", data))
	supervise(t, filepath.Join(dir, "postgres.log"), syscall.SIGQUIT, func() *exec.Cmd {
		return program("postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "")
	})
	rig.Until(t, "PostgreSQL to start", func() bool { return program("pg_isready", "-h", "127.0.0.1", "-p", port).Run() == nil })
}

func startTemporal(t *testing.T, dir, program string) *temporalServer {
	ports := lastingPorts(5)
	startPostgres(t, dir, ports[0])
	postgres := "127.0.0.1:" + ports[0]
	mustRun(t, exec.Command(program, "setup", postgres))
	s := &temporalServer{address: "127.0.0.1:" + ports[1]}
	s.service = supervise(t, filepath.Join(dir, "temporal.log"), syscall.SIGKILL, func() *exec.Cmd {
		return exec.Command(program, append([]string{"serve", postgres}, ports[1:]...)...)
	})
	connection, err := grpc.NewClient(s.address, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: 200 * time.Millisecond, Multiplier: 1, MaxDelay: time.Second}, MinConnectTimeout: callTimeout,
		}))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	s.WorkflowServiceClient = workflowservice.NewWorkflowServiceClient(connection)
	rig.Until(t, "Temporal to start", func() bool {
		_, _ = s.RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
			Namespace: namespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
		}) // it fails until the server is up, and again once it has succeeded
		return s.up()
	})
	return s
}

func (s *temporalServer) up() bool {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	_, err := s.CountWorkflowExecutions(ctx, &workflowservice.CountWorkflowExecutionsRequest{Namespace: namespace})
	return err == nil
}

// runStatus is that of a conversation's latest run, and unspecified if Temporal does not say.
func (s *temporalServer) runStatus(id string) enumspb.WorkflowExecutionStatus {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	described, _ := s.DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: id},
	})
	return described.GetWorkflowExecutionInfo().GetStatus()
}
