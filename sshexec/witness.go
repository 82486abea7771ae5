package sshexec

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// A witness says where a job's folder and start marks would be, and so what their absence proves.
type witness struct {
	// Login is a digest of the login as the Endpoint gives it.
	Login string `json:"login"`
	hostLogin
	// Accepted: the host has said that it made the job's folder.
	Accepted bool `json:"accepted,omitempty"`
}

// A hostLogin is a login as the host's shell reports it. It is empty before the first hello.
type hostLogin struct {
	// User is a digest of the user's name and home.
	User   string `json:"user,omitempty"`
	TmpDir string `json:"tmpdir,omitempty"`
}

// Witness returns text for [Job.Witness], without I/O. A caller that may resume a
// job stores it before the job is first sent, beside FirstSent and Boot.
func (h *Host) Witness() string { return h.peer.witness().String() }

func (p *peer) witness() witness {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.endpoint
	login := digest(e.Host, strconv.Itoa(e.Port), e.User, strconv.FormatBool(p.becomes()), e.SudoUser)
	return witness{Login: login, hostLogin: p.login}
}

func (w witness) String() string {
	text, _ := json.Marshal(w) // strings and a bool cannot fail
	return string(text)
}

// sameLogin prefers the host's word: root and a sudo login are one user there.
func (w witness) sameLogin(now witness) bool {
	if w.User != "" {
		return w.User == now.User
	}
	return w.Login == now.Login
}

var (
	errRecordGone   = errors.New("the command's record is gone from the host")
	errLoginChanged = errors.New("the command was sent under another login, whose record of it is out of reach")
	errNoWitness    = errors.New("the host has no record of the command, and nothing shows that it never started")
)

// proveUnstarted judges a job that was sent in this boot, and of which the host has
// no trace. It returns nil if the job never started, or else an [*UnknownOutcomeError].
func (r *jobRun) proveUnstarted(ctx context.Context, l *link) error {
	switch {
	case r.witness == witness{}:
		return r.proveUnstartedBySurvey(ctx, l)
	case !r.witness.sameLogin(r.host.peer.witness()):
		return &UnknownOutcomeError{Err: errLoginChanged}
	case r.witness.Accepted:
		return &UnknownOutcomeError{Err: errRecordGone}
	}
	return nil
}

// A job without a witness may be of a release that left no start marks. It never
// started if the folder that would hold it has not changed since before it was sent.
// The earlier process's lease shows that the user and $TMPDIR are still the same.
func (r *jobRun) proveUnstartedBySurvey(ctx context.Context, l *link) error {
	h := r.host
	found := h.peer.firstSurvey.Load()
	if found == nil {
		reply, err := h.send(ctx, l, request{script: surveyScript, leaseOptional: true})
		if err != nil {
			return err
		}
		found = parseSurvey(reply)
	}
	unchanged := !found.changedBy.IsZero() && found.changedBy.Before(r.FirstSent)
	if unchanged && (h.use.Lease == nil || strings.Contains(found.leases, h.leaseID())) {
		return nil
	}
	return &UnknownOutcomeError{Err: errNoWitness}
}

// A survey is what sh/survey.sh reports.
type survey struct {
	// changedBy is no earlier than the scratch folder's last change, by our clock; zero if unknown.
	changedBy time.Time
	leases    string
}

func parseSurvey(reply *wire.Reply) *survey {
	found := &survey{}
	found.leases, _ = reply.Note("leases")
	times, _ := reply.Note("changed")
	changed, now, _ := strings.Cut(times, " ")
	if age, known := leastAge(changed, now); known {
		found.changedBy = time.Now().Round(0).Add(-age)
	}
	return found
}

// leastAge returns the least time that can lie between two outputs of "date +%s.%N".
func leastAge(then, now string) (age time.Duration, known bool) {
	// A file's time lags by up to a tick of the kernel.
	slack := 10 * time.Millisecond
	var times [2]time.Duration
	for i, text := range []string{then, now} {
		seconds, fraction, _ := strings.Cut(text, ".")
		if _, err := strconv.Atoi(fraction); err != nil { // a date without %N
			text, slack = seconds, time.Second
		}
		var err error
		if times[i], err = time.ParseDuration(text + "s"); err != nil {
			return 0, false
		}
	}
	return times[1] - times[0] - slack, true
}
