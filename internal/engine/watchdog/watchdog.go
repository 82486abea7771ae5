// Package watchdog is the host's side of --undo-on-lockout: a detached script that puts a run's
// changes back when its time is up, unless a fresh login has confirmed them.
package watchdog

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/firewall"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/sshexec"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	armScript  = shell.Load(scripts, "arm")
	program    = shell.Load(scripts, "watchdog")
	sshdScript = shell.Load(scripts, "sshd")
)

// A command that comes too late ends with this status, and prints only this word.
const (
	refusedStatus = 125
	refusal       = "plan-watchdog-has-reverted"
)

// revertedBy is what the store's entries say of who has put them back.
const revertedBy = "the watchdog"

// Op is something that a watchdog is asked. Each is safe to repeat, and is answered with its [Status].
type Op string

// The operations.
const (
	// Ask leaves the timer running, and Renew starts it afresh.
	Ask   Op = "ask"
	Renew Op = "renew"
	// Confirm ends the watch, unless the host has begun to revert, or a command still runs.
	Confirm Op = "confirm"
	// Remove deletes the files of a watch that has ended.
	Remove Op = "remove"
)

// State says how far a watch has got.
type State string

// The states.
const (
	None      State = "none"
	Armed     State = "armed"
	Confirmed State = "confirmed"
	Reverting State = "reverting"
	Reverted  State = "reverted"
)

// Watchdog is the one of a host's try.
type Watchdog struct {
	// Store has the watchdog's folder too, so the same age and the same --forget remove it.
	Store undo.Store
	// Run is the JID of the rollout whose changes it puts back, and ID a plain word that differs for each try.
	Run, ID string
	// Limit is for how long the host may be idle.
	Limit time.Duration
}

// Arm starts the watch, or takes it up again after a confirmation.
func (w Watchdog) Arm() sshexec.Command {
	// What the states have kept comes first. The rest is for doors that a command, a service or a boot has shut.
	putBack := "report=$(\n" + w.Store.Alone(w.Run, revertedBy) + ")\nprintf '%s\\n' \"$report\"\n" + firewall.PutBackAll() + sshdScript.String()
	// A guard arms it too, and keeps nothing first.
	prepare := "(\n" + w.Store.MarkForeign() + ") || exit\n" + firewall.KeepAll()
	files := armScript.With(shell.Vars{
		"limit": seconds(w.Limit), "refusal": refusal, "program": program.String(),
		"prepare": prepare, "reseal": w.Store.Reseal(), "put_back": putBack,
	})
	return w.command(files, "arm")
}

// Command returns what does an operation on the host.
func (w Watchdog) Command(op Op) sshexec.Command { return w.command("", string(op)) }

// Reprieve gives a planned reboot that much more time to begin, in place of any given before. The boot ends it.
func (w Watchdog) Reprieve(length time.Duration) sshexec.Command {
	return w.command("", "reprieve", seconds(length))
}

// ExpectUpload has the timer wait while a staged file grows, in a folder or in a scratch folder.
func (w Watchdog) ExpectUpload(folder string) sshexec.Command { return w.command("", "upload", folder) }

func (w Watchdog) command(first string, words ...string) sshexec.Command {
	return sshexec.Command{Script: shell.Args(words...) + w.Store.Locate() + "dir=$undo_job/watchdog-" + w.ID + "\n" + first +
		`if [ -e "$dir/watchdog" ]; then /bin/sh "$dir/watchdog" "$@"; else echo none; fi`}
}

func seconds(d time.Duration) string { return strconv.Itoa(int((d + time.Second - 1) / time.Second)) }

// Status is a watchdog's answer.
type Status struct {
	State State
	// Folder is where its files are on the host.
	Folder string
	// EndsAtBoot is set in the answer to Arm if nothing would start the watchdog in a new boot.
	EndsAtBoot bool
	// Report has a line for each thing that a revert has put back, or could not.
	Report []string
}

// Parse reads the output of a command of this package.
func Parse(out sshexec.Output) (Status, error) {
	if out.Status != 0 {
		return Status{}, fmt.Errorf("exit status %d: %s", out.Status, strings.TrimSpace(out.Stderr))
	}
	state, rest, _ := strings.Cut(out.Stdout, "\n")
	folder, report, _ := strings.Cut(rest, "\n")
	status := Status{State: State(state), Folder: folder, Report: describe(report)}
	if state == "unhooked" {
		status.State, status.EndsAtBoot = Armed, true
	}
	if !slices.Contains([]State{None, Armed, Confirmed, Reverting, Reverted}, status.State) {
		return Status{}, fmt.Errorf("the watchdog answered %.80q", out.Stdout)
	}
	return status, nil
}

// describe words the lines of [undo.Store.Alone].
func describe(report string) (lines []string) {
	for line := range strings.Lines(report) {
		outcome, thing, _ := strings.Cut(strings.TrimSpace(line), " ")
		thing = strings.TrimPrefix(strings.TrimPrefix(thing, "path "), "note ")
		switch undo.Outcome(outcome) {
		case "", undo.AsBefore, undo.Done, undo.Idle:
			continue
		case undo.Restored:
			line = "Put back: " + thing
		case undo.Changed, undo.Foreign:
			line = "Not put back, as it has changed since: " + thing
		case "stays", undo.Failed, undo.Left, undo.Held, undo.Busy, undo.Begun, undo.Unreadable, undo.Unsealed:
			line = "Not put back: " + thing
		}
		if line = strings.TrimSpace(line); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// ErrRefused says that a command was not run, as the host had begun to revert.
var ErrRefused = errors.New("The host has put this run's changes back, and takes no more of them")

// Guard returns a script that stops the timer of the watchdog in a folder while it runs, and does not run after a revert.
func Guard(folder, script string) string {
	if folder == "" { // the watchdog is gone
		return script
	}
	path := shell.Quote(folder + "/watchdog")
	return "[ ! -e " + path + " ] || /bin/sh " + path + " enter </dev/null || exit\n" + script
}

// IsRefused reports whether the output is that of a script which Guard has kept from running.
func IsRefused(out sshexec.Output) bool {
	return out.Status == refusedStatus && strings.TrimSpace(out.Stderr) == refusal
}
