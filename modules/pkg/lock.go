package pkg

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/modules"
)

// act runs an action that needs the manager's lock.
func (s *system) act(ctx context.Context, action modules.Action, p lockArgs) (modules.Output, error) {
	return s.whileLocked(ctx, action.Name, p, func(name string) (modules.Output, error) {
		action.Name, action.Shown = name, new(markFilter).shown
		return s.call.Host.Act(ctx, action)
	})
}

// whileLocked tries again and again while another program holds the manager's lock. Each try is an
// action with a name of its own, so that the operator can be told who is in the way, and so that
// the other program's changes are not taken for ours.
//
// Only the pauses count toward the timeout. If the clock did, a resumed job, which plays its
// recorded tries back at once, would make more tries than the first run did.
func (s *system) whileLocked(ctx context.Context, name string, p lockArgs, try func(name string) (modules.Output, error)) (modules.Output, error) {
	const longestPause = 5 * time.Second
	next, pause, shown := name, time.Second/4, ""
	remaining := p.LockTimeout
	for count := 2; ; count++ {
		out, err := try(next)
		if err != nil || out.Status == 0 {
			return out, err
		}
		holder := s.lockMessage(out)
		switch {
		case holder == "":
			return out, nil
		case remaining <= 0:
			return out, fmt.Errorf("Gave up waiting for the package manager's lock after %v (see lock_timeout): %s", p.LockTimeout, holder)
		case holder != shown:
			s.call.Log(modules.Warning, "Waiting for the package manager's lock: "+holder)
			shown = holder
		}
		select {
		case <-ctx.Done():
			return out, context.Cause(ctx)
		case <-time.After(min(pause, remaining)):
		}
		remaining -= pause
		next, pause = fmt.Sprintf("%s-%d", name, count), min(2*pause, longestPause)
	}
}

// lineWith returns the first line of a command's output that holds one of the phrases.
func lineWith(out modules.Output, phrases ...string) string {
	for line := range strings.Lines(out.Stderr + "\n" + out.Stdout) {
		if slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) }) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
