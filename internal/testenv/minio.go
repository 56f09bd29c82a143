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
		var server *S3
		if server, err = startMinIO(t, program, env); err == nil {
			return server
		}
	}
	t.Fatal(err)
	return nil
}

func startMinIO(t testing.TB, program string, env []string) (*S3, error) {
	address := FreeAddress(t)
	command := exec.Command(program, "server", "--quiet", "--address", address, "--certs-dir", t.TempDir(), t.TempDir())
	command.Env = append([]string{
		"HOME=" + t.TempDir(), "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on",
	}, env...)
	EndWithTest(command)
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		return nil, err
	}
	running, exited := context.WithCancelCause(context.Background())
	go func() { exited(command.Wait()) }()
	stop := func() {
		_ = command.Process.Kill() // It may have exited already.
		<-running.Done()
	}
	t.Cleanup(stop)

	server := &S3{Endpoint: "http://" + address}
	ctx, cancel := context.WithTimeout(running, time.Minute)
	defer cancel()
	for client := server.Client(); ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		if _, err := client.ListBuckets(ctx, &s3.ListBucketsInput{}); err == nil {
			return server, nil
		}
	}
	stop()
	return nil, fmt.Errorf("minio did not start: %w\n%s", context.Cause(ctx), &output)
}

// FreeAddress returns a loopback address whose port was free a moment ago.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().String()
}
