package plan_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/plan"
	"github.com/sshplan/sshplan/testenv"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// outline returns a text such as "web1 succeeded 0, web2 failed 2: 1".
func outline(t *testing.T, result *plan.Result, err error) string {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var hosts []string
	for _, ret := range result.Returns() {
		hosts = append(hosts, fmt.Sprint(ret.Host, " ", ret.Status, " ", ret.Retcode))
	}
	return fmt.Sprint(strings.Join(hosts, ", "), ": ", result.ExitStatus())
}

func TestJobs(t *testing.T) {
	fleet := testenv.Embedded(t, testenv.Options{Hosts: 2})
	options := plan.Options{
		Inventory: []string{fleet.Roster}, SSHConfig: fleet.SSHConfig, StateDir: t.TempDir(), Pillar: "{token: hunter2}", Secrets: []string{"token"},
		Roots: []string{folderWith(t, map[string]string{"fail.sls": "exit 3: cmd.run", "top.sls": "base: {'*': [fail]}"})},
	}

	for want, change := range map[string]func(*plan.Options){
		"web1 failed 2, web2 failed 2: 1":       func(*plan.Options) {},
		"web1 succeeded 0, web2 succeeded 0: 0": func(o *plan.Options) { o.Test = true },
		"web2 failed 2: 1":                      func(o *plan.Options) { o.Limit = "web2" },
		"web1 failed 2, web2 not started 1: 2":  func(o *plan.Options) { o.Batch = "1" },
		"web1 unreachable 1: 1":                 func(o *plan.Options) { o.Limit, o.SSHCommand = "web1", "false" },
		"web1 failed 2, web2 failed 2: 2":       func(o *plan.Options) { o.Batch, o.MaxFail = "1", "1" },
	} {
		o := options
		change(&o)
		result, err := plan.Apply(t.Context(), "*", "", o)
		if got := outline(t, result, err); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	result, err := plan.Exec(t.Context(), "web1", "cmd.run", []string{"echo hunter2 $PWD", "cwd=/"}, options)
	var printed strings.Builder
	if outline(t, result, err); result.Print(&printed, "yaml") != nil || printed.String() != "web1: '********** /'\n" {
		t.Errorf("printed %q", &printed)
	}
	if status := read(t, filepath.Join(options.StateDir, "jobs", result.JID(), "status")); !strings.Contains(status, "succeeded") {
		t.Errorf("the journal says %q", status)
	}

	options.Batch = "half"
	if _, err := plan.Apply(t.Context(), "*", "fail", options); err == nil || !strings.Contains(err.Error(), `"half"`) {
		t.Errorf("a bad batch size gives %v", err)
	}
}

type upper string

func (u *upper) DecodeArg(v modules.Value, at modules.Origin) error {
	text, isText := v.(string)
	if !isText {
		return fmt.Errorf("%s is no text", at.Spelling)
	}
	*u = upper(strings.ToUpper(text))
	return nil
}

// This file imports nothing internal, so the aliases of package modules must do for every kind of argument and value.
func TestOwnFunctionAndCancelling(t *testing.T) {
	type args struct {
		Word  upper           `salt:"word"`
		Rest  []modules.Value `salt:",args"`
		Named *modules.Map    `salt:",kwargs"`
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	fleet := testenv.Embedded(t, testenv.Options{})
	options := plan.Options{Inventory: []string{fleet.Roster}, SSHConfig: fleet.SSHConfig, StateDir: t.TempDir(), Modules: []func(*modules.Registry){func(r *modules.Registry) {
		modules.AddFunction(r, modules.Function[args]{Name: "own.echo", Run: func(_ context.Context, c *modules.Call, a args) (modules.Return, error) {
			a.Named.Set(c.Host.ID(), &modules.List{Items: append(a.Rest, string(a.Word))})
			return modules.Return{Value: a.Named}, nil
		}})
		modules.AddFunction(r, modules.Function[struct{}]{Name: "own.hang", Run: func(ctx context.Context, _ *modules.Call, _ struct{}) (modules.Return, error) {
			cancel()
			<-ctx.Done()
			return modules.Return{}, ctx.Err()
		}})
	}}}

	result, err := plan.Exec(ctx, "*", "own.echo", []string{"hi", "7", "k=v"}, options)
	if outline(t, result, err); fmt.Sprint(result.Returns()[0].Value) != "{'k': 'v', 'web1': [7, 'HI']}" {
		t.Errorf("got %v", result.Returns())
	}
	result, err = plan.Exec(ctx, "*", "own.echo", []string{"1.10"}, options)
	if outline(t, result, err); !strings.Contains(fmt.Sprint(result.Returns()[0].Value), "1.10 is no text") {
		t.Errorf("got %v", result.Returns())
	}
	result, err = plan.Exec(ctx, "*", "own.hang", nil, options)
	if got := outline(t, result, err); got != "web1 running 1: 1" {
		t.Errorf("after cancelling: %s", got)
	}
}

func TestModuleOfTheManual(t *testing.T) {
	const module = "github.com/sshplan/sshplan"
	fleet := testenv.Embedded(t, testenv.Options{})
	block := func(language string) string {
		_, text, _ := strings.Cut(read(t, "../docs/guides/extending-in-go.md"), "```"+language+"\n")
		text, _, _ = strings.Cut(text, "```")
		return text
	}
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir := folderWith(t, map[string]string{
		"main.go": block("go"), "note.yaml": block("yaml"), "inventory.yaml": read(t, fleet.Roster), "go.sum": read(t, "../go.sum"),
		"late.yaml": "'test -e tried || ! touch tried': cmd.run\nlate: {module.run: [note.get: [], require: [cmd: '*']]}",
		"go.mod":    strings.Replace(read(t, "../go.mod"), module, "example.com/note", 1),
	})
	run := func(env []string, program string, args ...string) string {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir, command.Env = dir, append(os.Environ(), env...)
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
		return string(out)
	}
	build, commands, _ := strings.Cut(block("sh"), "\n")
	// In a workspace, and with the flags of make dist, the checkout need not be compiled again.
	run(nil, "go", "work", "init", ".", checkout)
	run([]string{"CGO_ENABLED=0"}, "sh", "-c", build+" -trimpath '-ldflags=-s -w'")
	env := []string{"HOME=" + fleet.Home, "PLAN_STATE_DIR=" + dir}
	if out := run(env, "sh", "-ec", commands); !strings.Contains(out, "Write it in capitals.") || !strings.Contains(out, "Succeeded: 2 (changed=2)\n") {
		t.Errorf("the page's commands printed\n%s", out)
	}
	for _, step := range []struct{ command, want string }{
		{"check note.yaml", "no fault"},
		{"apply web1 note.yaml", "Succeeded: 2\n"},
		{"apply web1 late.yaml || :", "Failed:    2\n"},
		{"resume", "IT'S WEB1"},
	} {
		if out := run(env, "sh", "-c", "./note "+step.command); !strings.Contains(out, step.want) {
			t.Errorf("%s: no %q in\n%s", step.command, step.want, out)
		}
	}
	if note, err := fleet.Hosts[0].Sh("cat note"); note != "IT'S WEB1" {
		t.Errorf("the note is %q: %v", note, err)
	}
}
