package lock

import (
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/sshexec"
)

//go:embed sh/*.sh
var scripts embed.FS

var script = shell.Load(scripts, "lock")

// Op is what a request does. Each is safe to repeat, and returns the host's locks.
type Op string

// The operations.
const (
	// Peek changes nothing. Every other operation also records that the job's copy has taken over.
	Peek Op = "peek"
	Read Op = "read"
	// Take locks the host, unless another lock holds there.
	Take Op = "take"
	// Renew extends the lock, if it is still there.
	Renew   Op = "renew"
	Release Op = "release"
	// Break frees every lock, and returns those.
	Break Op = "break"
)

// Copy tells the copies of one job apart. It has a word for each import that led to it.
type Copy []string

// Imported returns the copy that a new owner makes of c.
func (c Copy) Imported(owner string) Copy {
	return append(slices.Clone(c), rand.Text()+":"+url.QueryEscape(owner))
}

// Request is one operation on a host.
type Request struct {
	Op   Op
	Lock Lock
	Now  time.Time
	Copy Copy
	// Over names jobs whose locks are freed first.
	Over []string
}

// Command returns what does the request on a host.
func (r Request) Command() sshexec.Command {
	l := r.Lock
	line := fmt.Sprint(l.Expires.Unix(), " ", l.Since.Unix(), " ", l.Job, " ", url.QueryEscape(l.Owner), " ", url.QueryEscape(l.Reason))
	return sshexec.Command{Script: script.With(shell.Vars{
		"op": string(r.Op), "job": l.Job, "line": line, "now": strconv.FormatInt(r.Now.Unix(), 10),
		"over": strings.Join(r.Over, " "), "copy": strings.Join(r.Copy, " "),
	})}
}

// Answer is what a host said.
type Answer struct {
	// Own is set if the host has the asking job's lock, and Made if this request put it there.
	Own, Made bool
	// Others holds the other locks that have not expired.
	Others []Lock
	// Unwritable is set if the lock could not be taken, as on a full disk.
	Unwritable bool
}

// Parse reads a host's answer. Its error is a [*StaleError] for a stale copy.
func (r Request) Parse(host string, out sshexec.Output) (Answer, error) {
	var answer Answer
	for line := range strings.Lines(out.Stdout) {
		switch word, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); word {
		case "stale":
			_, owner, _ := strings.Cut(rest, ":")
			return answer, &StaleError{Host: host, Owner: unescape(owner)}
		case "unwritable":
			answer.Unwritable = true
		case "withdrawn":
			answer.Own = false
		case "made":
			answer.Made = true
		case "lock":
			l, err := parseLock(rest)
			switch {
			case err != nil && r.Op == Break:
			case err != nil:
				return answer, fmt.Errorf("%s has a lock that cannot be read (%w); 'plan unlock' frees it", host, err)
			case l.Job == r.Lock.Job:
				answer.Own = true
			case l.Expires.Unix() > r.Now.Unix():
				answer.Others = append(answer.Others, l)
			}
		case "end":
			return answer, nil
		}
	}
	return answer, fmt.Errorf("cannot tell whether %s is locked: %s", host, strings.TrimSpace(fmt.Sprintf("status %d %s", out.Status, out.Stderr)))
}

func parseLock(line string) (Lock, error) {
	fields := append(strings.Split(line, " "), "") // a shell's read drops an empty reason
	if len(fields) < 5 || url.QueryEscape(fields[2]) != fields[2] {
		return Lock{}, fmt.Errorf("it says %.80q", line)
	}
	expires, badEnd := strconv.ParseInt(fields[0], 10, 64)
	since, badStart := strconv.ParseInt(fields[1], 10, 64)
	l := Lock{Job: fields[2], Owner: unescape(fields[3]), Reason: unescape(fields[4]), Since: time.Unix(since, 0), Expires: time.Unix(expires, 0)}
	return l, errors.Join(badEnd, badStart)
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}
