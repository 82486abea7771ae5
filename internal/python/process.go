package python

import (
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

//go:embed sh
var scripts embed.FS

var (
	pipesScript       = shell.Load(scripts, "pipes")
	interpreterScript = shell.Load(scripts, "interpreter")
	requireScript     = shell.Load(scripts, "require")
	startScript       = shell.Load(scripts, "start")
	turnScript        = shell.Load(scripts, "turn")
	stopScript        = shell.Load(scripts, "stop")
)

// The statuses with which the scripts say that Python has not been given the message.
const (
	noPythonStatus   = 90
	notStartedStatus = 91
	absentStatus     = 92
)

// The names of the actions of turns. Jobs store them.
const (
	TurnAction  = "python"
	quickAction = "python.quick"
)

// quickSeconds is how long a quick turn waits for its reply.
const quickSeconds = "0.25"

// Probe asks whether a host has a Python that will do. Missing reads its answer.
var Probe = modules.Probe{Name: "python", Script: requireScript.String()}

// Missing returns an error if an output says that the host has no such Python.
func Missing(out modules.Output) error {
	if out.Status != noPythonStatus {
		return nil
	}
	return fmt.Errorf("the host needs python3, version 3.6 or later, but %w", out.Err())
}

// Process is what is believed of the one Python process that serves a session. The belief
// only spares round trips: a resumed job has none, and Python refuses a message that a wrong one has led to.
type Process struct {
	// ID is the same in each of plan's processes that works on the session.
	ID           string
	OnController bool
	// Used is set once a turn may have been sent.
	Used bool

	running, idle bool
	facts         string // their digest
}

// Running reports whether Python has replied, and is thought to be there.
func (p *Process) Running() bool { return p.running }

func (p *Process) findPipes() string {
	return pipesScript.With(shell.Vars{"name": ".plan-python-" + p.ID})
}

// Turn returns the action that hands over a message, and waits for the reply. Read must be given its output.
//
// Without an earlier turn, it is a durable job. After one it is quick, and spares the cost of that: its name follows
// from the earlier one's, and the process takes no name twice, so it may be sent again. No other process takes it at all.
func (p *Process) Turn(code *Code, m Message, facts Facts, earlier string) (modules.Action, error) {
	m.body.Code, m.body.FactsDigest = code.bundle().Digest, facts.digest
	if p.facts != facts.digest {
		m.body.Facts = facts.encoded
	}
	request, err := json.Marshal(m.body)
	if err != nil {
		return modules.Action{}, err
	}
	p.facts = facts.digest
	if earlier != "" {
		first, count, _ := strings.Cut(earlier, ".")
		n, _ := strconv.Atoi(count) // 0 for the first
		action := p.action("", first+"."+strconv.Itoa(n+1), quickSeconds, string(request))
		action.Name, action.Repeatable = quickAction, true
		return action, nil
	}
	start := ""
	if !p.running && !m.IsAnswer() {
		b := code.bundle()
		b.OnController = p.OnController
		start = b.interpreter() + shell.Function("require", requireScript.String()) + startScript.String()
	}
	return p.action(start, rand.Text(), "0", string(request)), nil
}

// IsQuick reports whether an action is a turn of that kind.
func IsQuick(action modules.Action) bool { return action.Name == quickAction }

// Await returns the durable job that waits for the reply of a turn that was Busy.
func (p *Process) Await(turn string) modules.Action { return p.action("", turn, "0", "{}") }

func (p *Process) action(start, turn, patience, request string) modules.Action {
	p.Used, p.idle = true, false
	script := p.findPipes() + start + turnScript.With(shell.Vars{"turn": turn, "patience": patience, "request": request})
	return modules.Action{Name: TurnAction, Script: script, Quiet: true}
}

// Read returns the reply in a turn's output.
func (p *Process) Read(out modules.Output) (reply Reply, err error) {
	turn, text, _ := strings.Cut(out.Stdout, " ")
	switch {
	case out.Status == noPythonStatus:
		err = Missing(out)
	case out.Status == notStartedStatus:
		err = fmt.Errorf("Python did not start: %w", out.Err())
	case out.Status == absentStatus:
		reply.Kind = Absent
	case out.Truncated:
		p.running, p.facts = true, ""
		return reply, errors.New("Python's reply was cut: it is larger than 24 MiB, or the host's disk is full")
	case out.Status != 0 || json.Unmarshal([]byte(text), &reply) != nil:
		reply = Reply{Kind: Lost}
	}
	reply.Turn = turn
	p.running = err == nil && reply.Kind != Absent && reply.Kind != Outdated && reply.Kind != Lost
	if p.idle = p.running && reply.Kind != Busy; !p.running || reply.Kind == NeedsFacts {
		p.facts = ""
	}
	return reply, err
}

// StopScript ends the process. It waits for that unless users' code may still be at work.
func (p *Process) StopScript() string {
	return p.findPipes() + stopScript.With(shell.Vars{"wait": shell.Flag(p.idle)})
}
