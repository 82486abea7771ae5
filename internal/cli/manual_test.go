package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/output/reference"
)

func run(t *testing.T, args ...string) (stdout string) {
	t.Helper()
	var out, stderr strings.Builder
	if status := Main(t.Context(), Process{Args: args, Stdout: &out, Stderr: &stderr}); status != 0 {
		t.Fatalf("plan %s: status %d\n%s%s", args, status, &out, &stderr)
	}
	return out.String()
}

func readPage(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(page), "\r\n", "\n")
}

func TestEverythingIsDescribed(t *testing.T) {
	for _, entry := range reference.Of(engine.NewRegistry(), engine.Runners()) {
		if entry.Help == "" {
			t.Errorf("%s has no Help", entry.Name)
		}
		for _, param := range entry.Params {
			if param.Help == "" {
				t.Errorf("%s has no help for %s", entry.Name, param.Name)
			}
		}
	}
}

// No module declares the requisites and guards, so the checker must vouch for them.
func TestEveryStateTakesWhatTheReferenceSays(t *testing.T) {
	topics, err := reference.Of(engine.NewRegistry(), engine.Runners()).Find("topics")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	check := func(name, sample string) {
		text := "target: test.nop\n/a: {file.absent: [" + name + ": " + sample + "]}\n"
		if err := os.WriteFile("one.sls", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		run(t, "check", "one.sls")
	}
	samples := map[string]string{"names": "[/b]", "retry": "true", "order": "1", "list": "[target]", "boolean": "true", "text": "base"}
	for _, topic := range topics {
		for _, param := range topic.Params {
			for _, name := range append([]string{param.Name}, param.Aliases...) {
				check(name, cmp.Or(samples[name], samples[param.Type]))
			}
		}
		for _, name := range topic.Ignores {
			check(name, "true")
		}
	}
}

var (
	example   = regexp.MustCompile(`(?m)^ +plan ([^>|\n]*)`)
	shellWord = regexp.MustCompile(`'[^']*'|\S+`)
)

func TestHelpAndManualCoverEachCommand(t *testing.T) {
	manual := readPage(t, "reference/commands.md")
	for _, command := range kong.Must(new(commandLine)).Model.Leaves(true) {
		examples := example.FindAllStringSubmatch(run(t, command.Name, "--help"), -1)
		if len(examples) == 0 {
			t.Errorf("plan %s --help has no example", command.Name)
		}
		for _, line := range examples {
			args := shellWord.FindAllString(line[1], -1)
			for i := range args {
				args[i] = strings.Trim(args[i], "'")
			}
			if _, err := kong.Must(new(commandLine)).Parse(args); err != nil {
				t.Errorf("the example %s: %v", line[0], err)
			}
		}
		if !strings.Contains(manual, "`plan "+command.Name) {
			t.Errorf("docs/reference/commands.md lacks plan %s", command.Name)
		}
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			if !regexp.MustCompile("--" + flag.Name + "[ `]").MatchString(manual) {
				t.Errorf("docs/reference/commands.md lacks --%s", flag.Name)
			}
		}
	}
}

func TestProjectFileOfTheManual(t *testing.T) {
	_, text, _ := strings.Cut(readPage(t, "reference/commands.md"), "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	path := filepath.Join(t.TempDir(), projectFileName)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	values, err := readProjectFile(path, kong.Must(new(commandLine)).Model.Node, "run")
	if err != nil || values["batch"].String() != "1,10%" {
		t.Errorf("%v, %v", values, err)
	}
}
