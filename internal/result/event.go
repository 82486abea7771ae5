package result

import (
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/value"
)

// Kind says what an Event announces, and so which of its fields are set.
type Kind string

// The kinds of event. A rollout is one function or state run on a set of hosts:
// the whole of "apply" and "exec", or one salt.* step. A resumed job goes on in
// the same journal; it announces again the steps and rollouts that it enters,
// under their old IDs, and a later event about the same thing replaces an earlier one.
const (
	JobStarted     Kind = "job_started"     // Job; again at each resume
	StepStarted    Kind = "step_started"    // Step, State (its names only)
	StepFinished   Kind = "step_finished"   // Step, State
	RolloutStarted Kind = "rollout_started" // JID, Step, Rollout
	RolloutStopped Kind = "rollout_stopped" // JID, Text: why no new host starts
	HostStarted    Kind = "host_started"    // JID, Host, Count: how many states it has, if known
	StateStarted   Kind = "state_started"   // JID, Host, State (its names only), Count
	StateFinished  Kind = "state_finished"  // JID, Host, State
	HostFinished   Kind = "host_finished"   // JID, Host, Return; for every targeted host, started or not
	NotRun         Kind = "not_run"         // Names: the states of JID and Host, or the steps below Step, that a failure or an interruption kept from running
	MayHaveRun     Kind = "may_have_run"    // JID, Host, Names: the states that have no result, though a group has taken them to the host
	Rebooting      Kind = "rebooting"       // JID, Host
	Booted         Kind = "booted"          // JID, Host: a new boot has finished starting
	LinkLost       Kind = "link_lost"       // JID, Host, Text
	LinkRestored   Kind = "link_restored"   // JID, Host
	Waiting        Kind = "waiting"         // JID and Host if it is a host that waits, Text: for what
	Printed        Kind = "printed"         // JID, Host, Text: output of a running command; shown, never stored
	Warned         Kind = "warned"          // Text, and Host if it is about one
	Noted          Kind = "noted"           // like Warned, but shown only with -v
	Sent           Kind = "sent"            // JID, Host, Text: the tag that event.send was given; Return: its data
	Interrupted    Kind = "interrupted"     // Text: no new host starts; Code, if that is a pause
	Approved       Kind = "approved"        // Text: who let a paused job go on, and at what
	Skipped        Kind = "skipped"         // Text: who had the job go on without which hosts; Names: those
	TakenOver      Kind = "taken_over"      // Text: who has imported the job, and from whom
	JobFinished    Kind = "job_finished"    // Errors and Code: why a plan did not compile; Text: why the job stopped short; Count: the hosts that stay locked
)

// Event is one thing that happened in a job, or is about to.
type Event struct {
	Kind Kind
	Time time.Time
	// Step is the path of a plan's step: "3" for the fourth that is declared, and
	// "3/0" for the first of the plan that it runs. It is "" outside a plan.
	Step string
	// JID names a rollout. That of "apply" and "exec" is the job's own.
	JID     string
	Host    string
	Text    string
	Count   int
	Errors  []string
	Code    diag.Code
	Names   []string
	Job     *Job
	Rollout *Rollout
	State   *State
	Return  *Return
}

// Job describes one command.
type Job struct {
	JID     string
	Command string // "run", "apply", "exec" or "undo"
	// Subject is what was asked for, such as "site.yaml" or "web* cmd.run".
	Subject string
	User    string
	Test    bool
	// Batched is set with --batch, where Salt exits with the highest retcode.
	Batched bool
	Resumed bool
	// Reason is the operator's. Commit is that of the tree's git checkout, if it has one, and Dirty says that the files differ from it.
	Reason, Commit string
	Dirty          bool
	// GitRoots names the roots that were fetched, each as git+URL@COMMIT.
	GitRoots string
	// Deadline is the end of the command line's window, or zero.
	Deadline time.Time
}

// Rollout describes one function or state run on a set of hosts.
type Rollout struct {
	// Name is the step's ID, or "" outside a plan.
	Name       string
	Function   string
	Args       *value.List // without pillar
	Target     string
	TargetType string
	Hosts      []string // sorted
	// Batch holds the window's sizes, a ramp's in order. It is empty without a batch.
	Batch []int
	// From names the host whose state file holds this step, if it is nested in one.
	From string
	// Undoable is set if its hosts keep what is needed to take it back.
	Undoable bool
}

// IsPlan reports whether the job runs a plan, and so has steps.
func (j Job) IsPlan() bool { return j.Command == "run" }

// Evidence returns the reason and the commits as one phrase, or "" if there are none.
func (j Job) Evidence() string {
	var parts []string
	if j.Reason != "" {
		parts = append(parts, "reason: "+j.Reason)
	}
	if j.Commit != "" && j.Dirty {
		parts = append(parts, "commit "+j.Commit+" (dirty)")
	} else if j.Commit != "" {
		parts = append(parts, "commit "+j.Commit)
	}
	if j.GitRoots != "" {
		parts = append(parts, j.GitRoots)
	}
	return strings.Join(parts, "; ")
}
