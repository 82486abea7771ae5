package runas

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestACommandHasTheSameStatusWithoutAShellOfItsOwn(t *testing.T) {
	home := t.TempDir()
	for name, text := range map[string]string{"a b": "x=1\n", "bare": "exit 7\n", "killed": "#!/bin/sh\nkill -9 $$\n"} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	cases := []struct {
		command string
		status  int
	}{
		{`grep -q "x=1" 'a b'`, 0}, {"grep -q y 'a b'", 1}, {"grep -q input", 0}, {"[ ! -f bare ]", 1}, {"test -x bare", 0},
		{"./bare", 7}, {"./killed", 137}, {"no-such-program", 127}, {"./none", 127}, {"exit 3", 3}, {"fi", 2},
		{"callers_function", 127}, {"eval callers_function", 127}, {`test -n "$callers_variable"`, 1}, {"A=1 printenv A", 0},
	}
	for _, sh := range [][]string{{"sh"}, {"bash", "--posix"}, {"busybox", "sh"}} {
		if _, err := exec.LookPath(sh[0]); err != nil {
			continue
		}
		for _, c := range cases {
			script := "callers_function() { :; }; callers_variable=1\n" + Script(Options{StatusOnly: true}, c.command)
			run := exec.CommandContext(t.Context(), sh[0], append(sh[1:], "-c", script)...)
			run.Env, run.Stdin = append(os.Environ(), "HOME="+home), strings.NewReader("input\n")
			if out, _ := run.CombinedOutput(); run.ProcessState.ExitCode() != c.status {
				t.Errorf("%s: %s ended with %v, want %d: %s", sh[0], c.command, run.ProcessState, c.status, out)
			}
		}
	}
}

func TestOnlyLiteralCommandsGoWithoutAShell(t *testing.T) {
	for command, want := range map[string]bool{
		"ls /etc/a": true, `grep -q '^a$' "/etc/a b"`: true, "[ ! -e /a ]": true,
		"ls /etc/*": false, "ls ~": false, "ls $a": false, `ls "$a"`: false, "ls \"`a`\"": false, "a; b": false, "a | b": false, "a\nb": false,
		"ls a\n": false, "ls 'a": false, "A=1 ls": false, "ls >a": false, "ls {a,b}": false, "ls # a": false, "-v": false, "": false,
	} {
		if got := (Options{StatusOnly: true}).direct(command) != ""; got != want {
			t.Errorf("%q: direct is %t, want %t", command, got, want)
		}
	}
}
