package testenv

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// RequireMinIO names the environment variable that makes a missing MinIO fail tests instead of skipping them.
const RequireMinIO = "ESKER_TEST_REQUIRE_MINIO"

// MinIO starts the minio program found on PATH, with any further NAME=value settings.
// Starting takes about a second, so share the server among subtests.
func MinIO(t testing.TB, env ...string) *S3 {
	t.Helper()
	program, err := exec.LookPath("minio")
	if err != nil {
		if os.Getenv(RequireMinIO) != "" {
			t.Fatalf("%s is set: %v", RequireMinIO, err)
		}
		t.Skip("minio is not on PATH")
	}
	must(t, useTestCredentials())
	// Another process may take the chosen port before MinIO does.
	for range 3 {
		address, data := FreeAddress(t), t.TempDir()
		server := &S3{Endpoint: "http://" + address}
		server.start = func() error { return server.startMinIO(t, program, address, data, env) }
		if err = server.start(); err == nil {
			return server
		}
	}
	t.Fatal(err)
	return nil
}

// Restart starts MinIO again on the same address and data, once its process has been killed.
func (s *S3) Restart(t testing.TB) {
	t.Helper()
	must(t, s.start())
}

func (s *S3) startMinIO(t testing.TB, program, address, data string, env []string) error {
	command := exec.Command(program, "server", "--quiet", "--address", address, "--certs-dir", t.TempDir(), data)
	command.Env = append([]string{
		"HOME=" + t.TempDir(), "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on",
	}, env...)
	EndWithTest(command)
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		return err
	}
	s.Process = command.Process
	running, exited := context.WithCancelCause(context.Background())
	go func() { exited(command.Wait()) }()
	stop := func() {
		_ = command.Process.Kill() // It may have exited already.
		<-running.Done()
	}
	t.Cleanup(stop)

	ctx, cancel := context.WithTimeout(running, time.Minute)
	defer cancel()
	for client := s.Client(); ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		if _, err := client.ListBuckets(ctx, &s3.ListBucketsInput{}); err == nil {
			return nil
		}
	}
	stop()
	return fmt.Errorf("minio did not start: %w\n%s", context.Cause(ctx), &output)
}

// FreeAddress returns a loopback address whose port was free a moment ago.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().String()
}
