package testenv

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
)

const (
	s3Bucket = "steady"
	s3Region = "us-east-1"
	s3KeyID  = "steady-test"
	s3Secret = "steady-test-secret"
)

// S3Server is a SeaweedFS on loopback that lasts as long as the test.
type S3Server struct {
	// Store names a prefix in its bucket.
	Store config.Store
	// Env holds the AWS variables that reach it.
	Env map[string]string

	t       testing.TB
	dir     string
	command []string
	process *exec.Cmd
}

// S3 starts a server with an empty bucket. That takes several seconds, so tests share one through subtests.
func S3(t testing.TB) *S3Server {
	t.Helper()
	server := &S3Server{t: t, dir: t.TempDir(), Env: map[string]string{
		"AWS_ACCESS_KEY_ID": s3KeyID, "AWS_SECRET_ACCESS_KEY": s3Secret, "AWS_EC2_METADATA_DISABLED": "true",
	}}
	identities := filepath.Join(server.dir, "s3.json")
	require.NoError(t, os.WriteFile(identities, fmt.Appendf(nil,
		`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`,
		s3KeyID, s3Secret), 0o600))
	server.command = []string{
		Program(t, "weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=0", "-s3.port.iceberg=0",
		"-dir=" + server.dir, "-s3.config=" + identities,
	}
	ports := distinctPorts(t, 8)
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		server.command = append(server.command,
			fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	server.Store = config.Store{URL: "s3://" + s3Bucket + "/test", Endpoint: fmt.Sprintf("http://127.0.0.1:%d", ports[0]), Region: s3Region}
	t.Cleanup(server.Stop)
	server.Start()
	return server
}

func distinctPorts(t testing.TB, count int) []int {
	ports := map[int]bool{}
	for len(ports) < count {
		ports[FreePort(t)] = true
	}
	return slices.Collect(maps.Keys(ports))
}

// Environ returns NAME=VALUE pairs that make a Steadyhands process use this server as its store.
func (s *S3Server) Environ() []string {
	pairs := []string{"STEADY_STORE_URL=" + s.Store.URL, "STEADY_STORE_ENDPOINT=" + s.Store.Endpoint, "STEADY_STORE_REGION=" + s.Store.Region}
	for name, value := range s.Env {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// Stop kills the server. What it holds stays for Start.
func (s *S3Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Start starts a stopped server on the same address, and waits until it takes writes.
func (s *S3Server) Start() {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "weed.log"))
	require.NoError(s.t, err)
	defer log.Close()
	process := exec.Command(s.command[0], s.command[1:]...)
	process.Dir, process.Stdout, process.Stderr = s.dir, log, log
	require.NoError(s.t, process.Start())
	s.process = process
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err = s.tryWrite(); err == nil {
			return
		}
		if time.Now().After(deadline) {
			output, _ := os.ReadFile(log.Name())
			s.t.Fatalf("SeaweedFS takes no writes: %v\n%s", err, output)
		}
	}
}

func (s *S3Server) tryWrite() error {
	client := s3.New(s3.Options{
		BaseEndpoint: &s.Store.Endpoint, Region: s3Region, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(s3KeyID, s3Secret, ""),
	})
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	// After a restart the bucket is there already; the write below tells whether all is well.
	_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(s3Bucket)})
	_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(s3Bucket), Key: aws.String("ready"), Body: strings.NewReader("ready")})
	return err
}
