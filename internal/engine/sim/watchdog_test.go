package sim

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/watchdog"
	"github.com/sshplan/sshplan/internal/tests/scenario"
	"github.com/sshplan/sshplan/sshexec"
)

const (
	watched scenario.Rule = "a host under --undo-on-lockout is changed only while its watchdog is armed"
	// shutDoor is a command that locks the operator out, until the host reverts.
	shutDoor = "shut-door"
	// revertTime is how long putting things back takes.
	revertTime = 2 * time.Second
)

// door says which logins a host turns away.
type door int

const (
	open door = iota
	// shutToNew leaves the connections that there are, as a removed key does. shutToAll is a firewall.
	shutToNew
	shutToAll
	// shutAtBoot becomes shutToAll in the next boot.
	shutAtBoot
)

// watchdogs is a host's model of the script of package watchdog.
type watchdogs struct {
	byID map[string]*watch
	// fault is what shutDoor does here, and door what it has done, in the boot shutIn.
	fault, door door
	shutIn      int
	reverts     int
	// isGuarded is set while a script runs under an armed watchdog.
	isGuarded bool
}

type watch struct {
	state watchdog.State
	limit time.Duration
	// busyUntil is when the time begins to run, unless a later boot than busyIn has come. commandEnds is the same for commands alone.
	busyUntil, commandEnds, reprieveEnds time.Time
	busyIn                               int
	// files are those that it would take away.
	files []string
}

func (h *host) isShut() bool {
	return h.door != open && (h.door != shutAtBoot || h.boots > h.shutIn)
}

// refusedUntil is when a login that the host turns away is tried again, or zero.
func (l *link) refusedUntil() time.Time {
	if l.host.isShut() && (!l.reached || l.cuts != l.host.cuts) {
		return time.Now().Add(time.Second)
	}
	return time.Time{}
}

func (h *host) catchUpWatchdogs() {
	for _, w := range h.byID {
		if w.busyIn != h.boots {
			w.busyUntil, w.commandEnds, w.reprieveEnds, w.busyIn = h.upAt, time.Time{}, time.Time{}, h.boots
		}
		idle := time.Since(latest(w.busyUntil, w.commandEnds, w.reprieveEnds))
		if w.state == watchdog.Armed && idle >= w.limit {
			w.state = watchdog.Reverting
			if h.reverts++; h.door == open && len(h.world.struck) == 0 {
				h.world.violate(revertHasCause, "%s has reverted", h.name)
			}
		}
		if w.state == watchdog.Reverting && idle >= w.limit+revertTime {
			w.state, h.door = watchdog.Reverted, open
			for _, name := range w.files {
				delete(h.files, name)
			}
		}
	}
}

var (
	guardLine    = regexp.MustCompile(`^\[ ! -e /watchdogs/(\w+)/watchdog \].*\n`)
	watchdogLine = regexp.MustCompile(`(?m)^dir=\S+/watchdog-(\w+)$`)
	armLine      = regexp.MustCompile(`(?m)^limit=(\d+) `)
)

// serveWatchdog runs what is asked of a watchdog, and the scripts that one guards.
func (h *host) serveWatchdog(script string) (out sshexec.Output, endsAt time.Time, served bool) {
	if m := guardLine.FindStringSubmatch(script); m != nil {
		out, endsAt = h.runGuarded(h.byID[m[1]], script[len(m[0]):])
		return out, endsAt, true
	}
	if m := watchdogLine.FindStringSubmatch(script); m != nil {
		return sshexec.Output{Stdout: h.operateWatchdog(m[1], script)}, time.Now(), true
	}
	if strings.HasPrefix(script, "undo_jid=") { // the model of a revert needs nothing kept
		return out, time.Now(), true
	}
	if _, changes := scenario.FindMark(script); h.world.isWatched && !h.isGuarded && (changes || strings.Contains(script, shutDoor)) {
		h.world.violate(watched, "%s ran %.200q", h.name, script)
	}
	if strings.Contains(script, shutDoor) {
		if h.door, h.shutIn = h.fault, h.boots; h.door == shutToAll {
			h.cuts++
		}
		return out, time.Now(), true
	}
	return out, endsAt, false
}

func (h *host) runGuarded(w *watch, script string) (out sshexec.Output, endsAt time.Time) {
	if w == nil || w.state == watchdog.Confirmed {
		return h.execute(script)
	}
	if w.state != watchdog.Armed {
		return sshexec.Output{Status: 125, Stderr: "plan-watchdog-has-reverted\n"}, time.Now()
	}
	if m, isMarked := scenario.FindMark(script); isMarked && strings.HasPrefix(script, writeFile) && !h.files[m.Name] {
		w.files = append(w.files, m.Name)
	}
	h.isGuarded = true
	out, endsAt = h.execute(script)
	h.isGuarded, w.commandEnds = false, latest(w.commandEnds, endsAt)
	return out, endsAt
}

func (h *host) operateWatchdog(id, script string) string {
	first, _, _ := strings.Cut(script, "\n")
	words, w, now := strings.Fields(first)[2:], h.byID[id], time.Now()
	if m := armLine.FindStringSubmatch(script); m != nil && w == nil {
		w = &watch{state: watchdog.Armed, limit: secondsIn(m[1]), busyIn: h.boots}
		if h.byID == nil {
			h.byID = map[string]*watch{}
		}
		h.byID[id] = w
	}
	if w == nil {
		return "none\n"
	}
	if words[0] == "arm" && w.state == watchdog.Confirmed {
		w.state = watchdog.Armed
	}
	switch op := watchdog.Op(words[0]); {
	case op == watchdog.Remove && (w.state == watchdog.Confirmed || w.state == watchdog.Reverted):
		delete(h.byID, id)
		return "none\n"
	case w.state != watchdog.Armed, op == watchdog.Ask, op == watchdog.Remove:
	case op == watchdog.Confirm:
		if !w.commandEnds.After(now) {
			w.state = watchdog.Confirmed
		}
	case op == "reprieve":
		w.busyUntil, w.reprieveEnds = now, now.Add(secondsIn(words[1]))
	default:
		w.busyUntil = now
	}
	return fmt.Sprintf("%s\n/watchdogs/%s\n", w.state, id)
}

func secondsIn(text string) time.Duration {
	n, _ := strconv.Atoi(text) // a fault shows as an early revert
	return time.Duration(n) * time.Second
}

func (l *link) RunFresh(ctx context.Context, command sshexec.Command) (out sshexec.Output, err error) {
	defer l.lock()()
	fresh := &link{pool: l.pool, peer: &peer{host: l.host}}
	if err = fresh.reach(ctx, time.Now()); err == nil {
		err = fresh.exchange(ctx, request{serve: func() { out, _ = l.host.execute(command.Script) }})
	}
	if err != nil {
		return sshexec.Output{}, &sshexec.UnreachableError{Err: err}
	}
	return out, nil
}
