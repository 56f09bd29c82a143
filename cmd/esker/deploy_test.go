package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// render returns what a program of deploy/ prints. CI sets ESKER_TEST_REQUIRE_TOOLS, so that it cannot skip.
func render(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("ESKER_TEST_REQUIRE_TOOLS") == "" {
		t.Skipf("%s is not on PATH", program)
	}
	var complaints bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = "../../deploy", &complaints
	command.Env = append(os.Environ(), "ESKER_PASSWORD=secret", "MINIO_PASSWORD=long-secret")
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &complaints)
	}
	return out
}

// checkInvocation fails unless esker takes these arguments, and has a flag for each of these variables.
func checkInvocation(t *testing.T, args []string, environment map[string]string) {
	t.Helper()
	command, flags, err := rootCommand().Find(args)
	if err != nil || !command.Runnable() {
		t.Fatalf("%q names no command: %v", args, err)
	}
	if err := command.ParseFlags(flags); err != nil {
		t.Errorf("%q: %v", args, err)
	}
	for variable := range environment {
		name, isOurs := strings.CutPrefix(variable, "ESKER_")
		if isOurs && name != "PASSWORD" && command.Flags().Lookup(strings.ToLower(strings.ReplaceAll(name, "_", "-"))) == nil {
			t.Errorf("esker %s has no flag for %s", command.Name(), variable)
		}
	}
}

func TestComposeFile(t *testing.T) {
	var project struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
	}
	if err := json.Unmarshal(render(t, "docker-compose", "-f", "compose.yaml", "config", "--format", "json"), &project); err != nil {
		t.Fatal(err)
	}
	for _, role := range []string{"coordinator", "worker"} {
		checkInvocation(t, project.Services[role].Command, project.Services[role].Environment)
	}
}

func TestHelmChart(t *testing.T) {
	manifests := yaml.NewDecoder(bytes.NewReader(render(t, "helm", "template", "demo", "helm/esker", "--set",
		"store=s3://bucket/hot?region=r&endpoint=http://s3,coldStore=s3://bucket/cold,secret.values.ESKER_PASSWORD=12345,autoscaling.enabled=true")))
	var kinds []string
	for {
		var manifest struct {
			Kind string
			Spec struct {
				Template struct {
					Spec struct{ Containers []struct{ Args []string } }
				}
			}
		}
		if err := manifests.Decode(&manifest); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		kinds = append(kinds, manifest.Kind)
		for _, container := range manifest.Spec.Template.Spec.Containers {
			checkInvocation(t, container.Args, nil)
		}
	}
	if got, want := strings.Join(kinds, " "), "ServiceAccount Secret Service Deployment Deployment ScaledObject"; got != want {
		t.Errorf("the chart makes %s, want %s", got, want)
	}
}

func TestDockerfile(t *testing.T) {
	text, err := os.ReadFile("../../deploy/Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	var args []string
	if err := json.Unmarshal(regexp.MustCompile(`(?m)^CMD (.*)`).FindSubmatch(text)[1], &args); err != nil {
		t.Fatal(err)
	}
	checkInvocation(t, args, map[string]string{string(regexp.MustCompile(`(?m)^ENV (\w+)`).FindSubmatch(text)[1]): ""})
}
