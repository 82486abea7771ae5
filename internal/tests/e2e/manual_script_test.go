//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// blockEnd follows the output of each block of a page.
const blockEnd = "\n== end of block\n"

const scriptHead = `set -o pipefail
exited_with() { status=$?; [ $status = "$1" ] || { echo "$2: exit status $status, want $1"; exit 1; }; }
`

var (
	statusComment = regexp.MustCompile(`# exits with (\d+)`)
	// In output, commands are indented.
	looksLikeCommand = regexp.MustCompile(`(?m)^(\$|plan|make|testfleet|sudo) `)
)

// script returns what the reader of a page would type.
func (p page) script(t *testing.T) (string, error) {
	script := ""
	for _, b := range p.blocks {
		var err error
		source, isExcerpt := strings.CutPrefix(b.mark, "from=")
		switch {
		case b.file() != "":
			script += shell.Join("mkdir", "-p", path.Dir(b.file())) + "; " + shell.Join("printf", "%s", b.text) + " >" + shell.Quote(b.file()) + "\n"
		case b.isCommands():
			var commands string
			commands, err = b.checkedCommands(t)
			script += commands
		case isExcerpt:
			err = hasLines(readInCheckout(t, source), b.text)
		case !slices.Contains([]string{"text", "json", "jinja"}, b.language) || looksLikeCommand.MatchString(b.text) || (b.mark != "" && b.mark != "output"):
			err = errors.New("no test would use this block")
		}
		if err != nil {
			return "", fmt.Errorf("%s:%d: %w", p.path, b.line, err)
		}
		script += shell.Join("printf", "%s", blockEnd) + "\n"
	}
	return script, nil
}

// checkedCommands returns a block's commands, each with a check of its exit status.
func (b block) checkedCommands(t *testing.T) (string, error) {
	parsed, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(b.text), "")
	if err != nil {
		return "", err
	}
	script, lines, lastLine := "", strings.Split(b.text, "\n"), uint(0)
	for _, statement := range parsed.Stmts {
		first := statement.Pos().Line()
		if first == lastLine {
			return "", errors.New("a semicolon would hide an exit status")
		}
		lastLine = statement.End().Line()
		command := strings.Join(lines[first-1:lastLine], "\n")
		if isChecked, err := checkWithoutRunning(t, command); err != nil {
			return "", fmt.Errorf("%s: %w", command, err)
		} else if isChecked {
			continue
		}
		status := "0"
		if comment := statusComment.FindStringSubmatch(command); comment != nil {
			status = comment[1]
		}
		script += shell.Join("echo", "$", command) + "\n" + command + "\n" + shell.Join("exited_with", status, fmt.Sprint("line ", b.line+int(first)-1)) + "\n"
	}
	return script, nil
}

var (
	packageFile  = regexp.MustCompile(`^(tar -xzf dist/plan_[\d.]+_linux_amd64\.tar\.gz|sudo dpkg -i dist/plan_[\d.]+_amd64\.deb)$`)
	goInstall    = regexp.MustCompile(`^go install github\.com/sshplan/sshplan/(\S+)@latest$`)
	makeCommand  = regexp.MustCompile(`^make\b`)
	ownsAMachine = regexp.MustCompile(`^(sudo|apt-get|dpkg|go|vagrant)\b`)
)

// checkWithoutRunning takes the commands that docs/testing.md lists as not run, and says whether this is one.
func checkWithoutRunning(t *testing.T, command string) (bool, error) {
	switch {
	case makeCommand.MatchString(command):
		dryRun := exec.CommandContext(t.Context(), "sh", "-c", strings.Replace(command, "make", "make -n", 1))
		dryRun.Dir = checkoutDir
		if printed, err := dryRun.CombinedOutput(); err != nil {
			return true, fmt.Errorf("%w: %s", err, printed)
		}
		return true, nil
	case goInstall.MatchString(command):
		return true, hasLines(readInCheckout(t, goInstall.FindStringSubmatch(command)[1]+"/main.go"), "package main")
	case packageFile.MatchString(command):
		return true, hasLines(readInCheckout(t, "scripts/dist.sh"), "name=plan_${number}_${GOOS}_$GOARCH\n$name.tar.gz\nplan_${number}_$GOARCH.deb")
	case command == "vagrant up":
		_, err := fs.Stat(checkout, "Vagrantfile")
		return true, err
	case strings.HasPrefix(command, "apt-get install --no-install-recommends vagrant "):
		return true, nil
	case ownsAMachine.MatchString(command):
		return true, errors.New("a test may not run this, and knows no other way to check it")
	}
	return false, nil
}

var (
	numbers  = regexp.MustCompile(`\d{20}|[\d.]+ m?s\b|\d{4}-\d\d-\d\d|\d\d:\d\d(:[\d.]+)?`)
	comments = regexp.MustCompile(`\s+# .*`)
)

// hasLines says which line of an excerpt the whole lacks. Spaces, comments, times and job IDs do not count.
func hasLines(whole, excerpt string) error {
	plain := func(s string) string { return strings.Join(strings.Fields(numbers.ReplaceAllString(s, "N")), " ") }
	whole = plain(whole)
	for line := range strings.Lines(excerpt) {
		if !strings.Contains(whole, plain(comments.ReplaceAllString(line, ""))) {
			return fmt.Errorf("the line %q is not in the original", line)
		}
	}
	return nil
}

func TestManualRefusesWhatItWouldNotCheck(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string]string{
		"```sh\nplan jobs\n```":                          "",
		"```\nplan jobs\n```":                            "no test would use",
		"    plan jobs\n":                                "no test would use",
		"- a list\n\n  ```bash\n  plan jobs\n  ```":      "no test would use",
		"```text\n$ plan jobs\n```":                      "no test would use",
		"```yaml\nnameless: test.nop\n```":               "no test would use",
		"```sh\nfalse; true\n```":                        "semicolon",
		"```sh\nsudo reboot\n```":                        "may not run",
		"```sh\nmake coffee\n```":                        "coffee",
		"```yaml from=examples/site.yaml\nno: such\n```": "not in the original",
	} {
		_, err := parsePage("page", []byte(markdown)).script(t)
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, want %q", markdown, err, want)
		}
	}
	for commands, succeeds := range map[string]bool{"true": true, "false\ntrue": false, "false | cat": false, "true # exits with 1": false, "false # exits with 1": true} {
		script, err := parsePage("page", []byte("```sh\n"+commands+"\n```")).script(t)
		if err == nil {
			err = exec.CommandContext(t.Context(), "bash", "-c", scriptHead+script).Run()
		}
		if (err == nil) != succeeds {
			t.Errorf("%q: %v", commands, err)
		}
	}
}
