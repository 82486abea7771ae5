package sls

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/value"
)

// countedGPG makes a key, and returns a message for it and how often gpg has been started since.
func countedGPG(t *testing.T, secret string) (message string, starts func() int) {
	gpg, err := exec.LookPath("gpg")
	if err != nil && os.Getenv("PLAN_TEST_REQUIRE_SYSTEM") == "1" {
		t.Fatal(err)
	} else if err != nil || runtime.GOOS == "windows" {
		t.Skip("it needs gpg and a POSIX sh")
	}
	home, err := os.MkdirTemp("", "gpg") // the path of the agent's socket must be short
	if err != nil {
		t.Fatal(err)
	}
	run := func(words ...string) string {
		command := exec.Command(words[0], append([]string{"--homedir", home}, words[1:]...)...)
		command.Stdin = strings.NewReader(secret)
		out, err := command.Output()
		if err != nil {
			t.Fatal(words, err)
		}
		return string(out)
	}
	t.Cleanup(func() { run("gpgconf", "--kill", "all"); _ = os.RemoveAll(home) })
	run(gpg, "--batch", "--passphrase", "", "--quick-generate-key", "ops@example.invalid", "future-default", "default", "never")
	message = run(gpg, "--batch", "--armor", "--encrypt", "--recipient", "ops@example.invalid")
	counter := fmt.Sprintf("#!/bin/sh\necho >>\"$GNUPGHOME/starts\"\nexec '%s' \"$@\"\n", gpg)
	if err := os.WriteFile(filepath.Join(home, "gpg"), []byte(counter), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GNUPGHOME", home)
	t.Setenv("PATH", home+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return message, func() int {
		log, _ := os.ReadFile(filepath.Join(home, "starts"))
		return len(log)
	}
}

func treeOf(t *testing.T, files map[string]string) *Tree {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tree, err := NewTree(Options{Roots: []string{dir}, PillarRoots: []string{dir}})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestThousandHostsStartGPGOnce(t *testing.T) {
	message, starts := countedGPG(t, "hunter2\n")
	tree := treeOf(t, map[string]string{"p.sls": fmt.Sprintf("#!jinja|yaml|gpg\nid: {{ opts.id }}\npassword: %q\n", message)})
	var hosts sync.WaitGroup
	for i := range 1000 {
		hosts.Go(func() {
			var hidden []value.Value
			scope := Scope{ID: fmt.Sprint("web", i), Hide: func(secrets ...value.Value) { hidden = append(hidden, secrets...) }}
			reader := &pillarReader{renderer: tree.renderer(t.Context(), scope, tree.pillars), done: map[pillarKey]*value.Map{}}
			pillar := reader.read(reader.resolve(want{reference: reference{env: baseEnv, name: "p"}})[0], nil, 0)
			if !value.Equal(pillar, value.MapOf("id", scope.ID, "password", "hunter2")) || !slices.Equal(hidden, []value.Value{"hunter2"}) {
				t.Errorf("%s has %v, hides %v: %v", scope.ID, pillar, hidden, reader.faults)
			}
		})
	}
	if hosts.Wait(); starts() != 1 {
		t.Errorf("gpg was started %d times", starts())
	}
}

func TestSnapshotKeepsCiphertext(t *testing.T) {
	message, _ := countedGPG(t, "hunter2")
	for _, text := range []string{
		fmt.Sprintf("#!yaml|gpg\na: {cmd.run: [name: %q]}\n", message),
		"#!gpg|yaml\na:\n  cmd.run:\n    - name: " + message,
	} {
		compiled, err := treeOf(t, map[string]string{"s.sls": text}).Compile(t.Context(), Scope{}, Request{SLS: []string{"s"}})
		if err != nil {
			t.Fatal(err)
		}
		snapshot := compiled.Snapshot()
		if snapshot.Files[0].Text != text {
			t.Errorf("the snapshot has %q", snapshot.Files[0].Text)
		}
		var hidden []value.Value
		again, err := treeOf(t, nil).Recompile(t.Context(), Scope{Hide: func(secrets ...value.Value) { hidden = append(hidden, secrets...) }}, snapshot, nil)
		if err != nil || again.States[0].Name != "hunter2" || !slices.Contains(hidden, "hunter2") {
			t.Errorf("%v, with %v hidden: %v", again, hidden, err)
		}
	}
}

func TestStandInsOfACheckNeverRun(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	tree := treeOf(t, map[string]string{"s.sls": "#!yaml|gpg\na: {cmd.run: [name: '-----BEGIN PGP MESSAGE----- x -----END PGP MESSAGE-----']}\n"})
	request := Request{SLS: []string{"s"}}
	checked, err := tree.Compile(decrypt.WithGaps(t.Context(), new(decrypt.Gaps)), Scope{}, request)
	if err != nil || checked.States[0].Name != decrypt.StandIn {
		t.Fatal(checked, err)
	}
	if _, err := tree.Compile(t.Context(), Scope{}, request); err == nil || !strings.Contains(err.Error(), "the program gpg was not found") {
		t.Error(err)
	}
}

func TestPillarMayHaveSecrets(t *testing.T) {
	for text, want := range map[string]bool{
		"gpg: true\n": false, "#!jinja|yaml\ngpg: true\n": false, "#!jinja | yaml | gpg\r\n": true, "#!gpg|yaml\n": true,
		"a: ENC[AES256_GCM,data:AA,iv:AA,tag:AA,type:str]": true, "a: {{ salt['sdb.get']('sdb://env/A') }}": true,
	} {
		if got := treeOf(t, map[string]string{"p.sls": text}).PillarMayHaveSecrets(); got != want {
			t.Errorf("%q: %v", text, got)
		}
	}
}
