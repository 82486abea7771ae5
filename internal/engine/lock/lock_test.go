package lock_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/sshexec"
)

var now = time.Unix(1_800_000_000, 0)

// host runs the script with the real sh. As root, too, it keeps to a home of its own.
type host struct{ home string }

func (h host) ask(r lock.Request) (lock.Answer, error) {
	sh := exec.Command("sh", "-c", strings.ReplaceAll(r.Command().Script, "/var/lib", h.home+"/none"))
	sh.Env = append(os.Environ(), "HOME="+h.home)
	var stderr strings.Builder
	sh.Stderr = &stderr
	stdout, _ := sh.Output() // Parse says what is missing
	return r.Parse("web1", sshexec.Output{Stdout: string(stdout), Stderr: stderr.String(), Status: sh.ProcessState.ExitCode()})
}

func request(op lock.Op, job string, hours int) lock.Request {
	at := now.Add(time.Duration(hours) * time.Hour)
	return lock.Request{Op: op, Now: at, Lock: lock.Lock{Job: job, Owner: "ann@" + job, Reason: "it's $(late) & 100% \\n", Since: at, Expires: at.Add(lock.DefaultTerm)}}
}

func TestALockFromTakingToItsEnd(t *testing.T) {
	h := host{t.TempDir()}
	over := request(lock.Take, "C", 60)
	over.Over = []string{"B"}
	for i, step := range []struct {
		lock.Request
		want string
	}{
		{request(lock.Renew, "A", 0), "false false []"},
		{request(lock.Take, "A", 0), "true true []"},
		{request(lock.Take, "A", 0), "true false []"},
		{request(lock.Take, "B", 1), "false false [A]"},
		{request(lock.Release, "B", 1), "false false [A]"},
		{request(lock.Renew, "A", 20), "true false []"},
		{request(lock.Read, "B", 30), "false false [A]"},
		{request(lock.Read, "B", 44), "false false []"},
		{request(lock.Take, "B", 44), "true true []"},
		{request(lock.Renew, "A", 45), "false false [B]"},
		{over, "true true []"},
		{request(lock.Break, "D", 60), "false false [C]"},
		{request(lock.Take, "D", 60), "true true []"},
		{request(lock.Release, "D", 60), "false false []"},
	} {
		answer, err := h.ask(step.Request)
		jobs := []string{}
		for _, other := range answer.Others {
			if jobs = append(jobs, other.Job); other.Reason != step.Lock.Reason || other.Owner != "ann@"+other.Job {
				t.Errorf("step %d: the lock reads %+v", i, other)
			}
		}
		if got := fmt.Sprint(answer.Own, answer.Made, jobs); err != nil || got != step.want {
			t.Errorf("step %d, %s of %s: got %s (%v), want %s", i, step.Op, step.Lock.Job, got, err, step.want)
		}
	}
	if left, err := os.ReadDir(h.home + "/.sshplan"); err != nil || len(left) > 0 {
		t.Errorf("left: %v, %v", left, err)
	}
}

func TestNoTwoContendersBothWin(t *testing.T) {
	for range 15 {
		h := host{t.TempDir()}
		var answers [4]lock.Answer
		var errs [4]error
		var contenders sync.WaitGroup
		for i := range answers {
			contenders.Go(func() { answers[i], errs[i] = h.ask(request(lock.Take, fmt.Sprint(i), 0)) })
		}
		contenders.Wait()
		if err := errors.Join(errs[:]...); err != nil || strings.Count(fmt.Sprintf("%+v", answers), "Own:true") > 1 {
			t.Fatalf("%+v, %v", answers, err)
		}
	}
}

func TestOnlyTheFirstCopyGoesOn(t *testing.T) {
	h := host{t.TempDir()}
	var original lock.Copy
	bob, carol := original.Imported("bob@b"), original.Imported("carol@c")
	dave := bob.Imported("dave @d")
	for i, step := range []struct {
		op         lock.Op
		copy       lock.Copy
		staleSince string
	}{
		{lock.Take, original, ""}, {lock.Peek, carol, ""}, {lock.Read, bob, ""}, {lock.Peek, carol, "bob@b"},
		{lock.Release, original, "bob@b"}, {lock.Renew, dave, ""}, {lock.Renew, bob, "dave @d"}, {lock.Renew, dave, ""},
	} {
		r := request(step.op, "A", 0)
		r.Copy = step.copy
		answer, err := h.ask(r)
		stale, isStale := errors.AsType[*lock.StaleError](err)
		if isStale != (step.staleSince != "") || (isStale && stale.Owner != step.staleSince) || (!isStale && !answer.Own) {
			t.Errorf("step %d: %+v, %v", i, answer, err)
		}
	}
}

func TestWhatCannotBeWrittenOrRead(t *testing.T) {
	if answer, err := (host{t.TempDir() + "/missing"}).ask(request(lock.Take, "A", 0)); err != nil || !answer.Unwritable || answer.Own {
		t.Errorf("without a home: %+v, %v", answer, err)
	}
	for _, out := range []sshexec.Output{{Status: 2, Stderr: "cannot fork"}, {Stdout: "lock x y z a b\nend\n"}, {Stdout: "lock 9 1 ../x a b\nend\n"}} {
		if answer, err := request(lock.Read, "A", 0).Parse("web1", out); err == nil {
			t.Errorf("%+v was read as %+v", out, answer)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("lock 1900000000 1 B ann%40x why+not\nmade\nend\n")
	f.Fuzz(func(t *testing.T, stdout string) {
		answer, err := request(lock.Read, "A", 0).Parse("web1", sshexec.Output{Stdout: stdout})
		for _, other := range answer.Others {
			if err == nil && (strings.ContainsAny(other.Job, "/ *") || !other.Expires.After(now)) {
				t.Errorf("%q gives %+v", stdout, other)
			}
		}
	})
}
