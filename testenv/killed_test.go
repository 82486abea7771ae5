package testenv_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/expect"
	"github.com/sshplan/sshplan/testenv"
)

// TestMain can play a test that starts a fleet, and is then killed.
func TestMain(m *testing.M) {
	if kind := os.Getenv("TESTENV_VICTIM"); kind != "" {
		fmt.Println(startVictim(testenv.Kind(kind)))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	os.Exit(m.Run())
}

func TestNothingOutlivesAKilledTest(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("skipped: reads /proc")
	}
	bothKinds(t, testenv.Options{}, func(t *testing.T, bystander *testenv.Fleet) {
		victim := exec.Command(os.Args[0])
		victim.Env = append(os.Environ(), "TESTENV_VICTIM="+string(bystander.Kind))
		_, err := victim.StdinPipe()
		must(t, err)
		output, err := victim.StdoutPipe()
		must(t, err)
		must(t, victim.Start())
		line, _ := bufio.NewReader(output).ReadString('\n')
		dir, started := strings.CutSuffix(line, " <nil>\n")
		before := traces(victim.Process.Pid, dir)
		must(t, victim.Process.Kill())
		_ = victim.Wait()
		if want := map[testenv.Kind]int{testenv.EmbeddedHosts: 2, testenv.SystemHosts: 3}[bystander.Kind]; !started || len(before) < want {
			t.Fatalf("the victim said %q, and had only %v", line, before)
		}
		expect.Eventually(t, fmt.Sprint(before, " are gone"), func() bool { return len(traces(victim.Process.Pid, dir)) == 0 })
		sh(t, bystander.Hosts[0], "true")
	})
}

func startVictim(kind testenv.Kind) (dir string, err error) {
	f, err := testenv.Start(context.Background(), kind, testenv.Options{Names: []string{victimName(os.Getpid())}})
	if err != nil {
		return "", err
	}
	_, err = f.Hosts[0].Sh("setsid -f sh -c ': >started; sleep 600; :' " + f.Hosts[0].Name + "; until [ -e started ]; do sleep 0.01; done")
	return f.Dir, err
}

func victimName(pid int) string { return fmt.Sprintf("victim%dx", pid) }

// traces finds the victim's folder, processes and cgroups.
func traces(pid int, dir string) []string {
	found, _ := filepath.Glob(dir)
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range processes {
		if args, _ := os.ReadFile(path); strings.Contains(string(args), victimName(pid)) {
			found = append(found, path)
		}
	}
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasPrefix(filepath.Base(path), victimName(pid)) {
			found = append(found, path)
		}
		return nil
	})
	return found
}
