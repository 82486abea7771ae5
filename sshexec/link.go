package sshexec

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/awake"
	"github.com/sshplan/sshplan/sshexec/internal/wire"
)

// The longest that a host may leave keepalives unanswered, if its Timeout is not shorter.
const maxSilence = 15 * time.Second

// A link is one connection to a peer, with its shell.
type link struct {
	*wire.Shell
	peer *peer

	// greeted is closed once the shell has said hello, or has failed to.
	greeted  chan struct{}
	greetErr error
	boot     Boot
	bootedBy time.Time // no earlier than the boot began; zero if unknown
	selinux  bool

	// setUp waits for the first request, to go out with it.
	setUp string
	begun sync.Once

	noSFTP atomic.Bool

	// Guarded by the peer's shellLock.
	loaded map[*part]bool
	push   *wire.Reply // from the one watcher that may print a result unasked
}

// dial logs in and opens a session, under one deadline that runs on until the hello.
func (p *peer) dial(ctx context.Context) (*link, error) {
	if err := context.Cause(p.pool.life); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.pool.life, cancel)()
	launch := p.launch()
	launch.Tag = p.family() + rand.Text()[:10]
	if err := launch.Check(); err != nil {
		return nil, err
	}
	began := time.Now()
	start, err := p.logIn(ctx, launch)
	if err != nil {
		return nil, err
	}
	p.loginTook.Store(int64(time.Since(began)))
	// The login may have waited for the user or for its turn, so some time is always left.
	left := awake.NewBudget(max(p.timeout()-time.Since(began), p.timeout()/2))
	starting, stop := left.Spend(ctx)
	defer stop()
	launch.Silence = min(maxSilence, p.timeout())
	shell, err := start(starting, launch)
	if err != nil {
		return nil, p.explainStart(err)
	}
	l := &link{Shell: shell, peer: p, greeted: make(chan struct{}), loaded: map[*part]bool{}}
	hello := l.Expect(0)
	go l.greet(hello, left.Left())
	library := coreScript
	if pulse := l.Pulse(); pulse > 0 {
		library += fmt.Sprintf("%splan_pulse %d\n", pulseScript, pulse/time.Second)
	}
	l.setUp = fmt.Sprintf("{\nplan_token=%s plan_tag=%s plan_id=%d plan_become=%s\n%splan_hello\n} </dev/null\n", l.Token, launch.Tag, hello.ID, launch.Become, library)
	return l, nil
}

// logIn uses the built-in client or the host's ssh command, and returns what starts a shell on that login.
func (p *peer) logIn(ctx context.Context, launch wire.Launch) (func(context.Context, wire.Launch) (*wire.Shell, error), error) {
	if len(p.endpoint.SSHCommand) > 0 {
		process, err := p.pool.dialer.Run(ctx, p.endpoint, launch.Command(), launch.OnTerminal())
		return func(ctx context.Context, l wire.Launch) (*wire.Shell, error) { return wire.Adopt(ctx, process, l) }, err
	}
	client, err := p.pool.dialer.Dial(ctx, p.endpoint)
	return func(ctx context.Context, l wire.Launch) (*wire.Shell, error) { return wire.Start(ctx, client, l) }, err
}

func (p *peer) explainStart(err error) error {
	var exit *wire.ExitError
	switch {
	case errors.As(err, &exit):
		return &startError{said: exit.Said, become: p.launch().Become}
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("logged in, but the shell did not answer within %v; check the user's start-up files and sudo, or raise the host's timeout", p.timeout())
	case errors.Is(err, wire.ErrLost):
		p.markReached()
	}
	return err
}

func (l *link) greet(hello *wire.Reply, limit time.Duration) {
	defer close(l.greeted)
	ctx, stop := awake.WithTimeout(context.Background(), limit)
	defer stop()
	if err := l.Wait(ctx, hello); err != nil {
		l.greetErr = l.peer.explainStart(err)
		l.Close(l.greetErr)
		return
	}
	facts, _ := hello.Note("hello")
	l.boot, l.bootedBy = parseHello(facts, time.Now())
	_, l.selinux = hello.Note("selinux")
	user, _ := hello.Note("user")
	tmpDir, _ := hello.Note("tmp")
	p := l.peer
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reached, p.boot, p.login = true, l.boot, hostLogin{User: digest(user), TmpDir: tmpDir}
}

func (l *link) hasGreeted() bool {
	select {
	case <-l.greeted:
		return l.greetErr == nil
	default:
		return false
	}
}

// begin sends the set-up with these requests, unless it was sent before. A write
// fails only if the link ends, and greet then says why.
func (l *link) begin(requests ...string) (first bool) {
	l.begun.Do(func() {
		first = true
		_ = l.Begin(append([]string{l.setUp}, requests...)...)
		l.setUp = ""
	})
	return first
}

func (l *link) awaitHello(ctx context.Context) error {
	go l.begin()
	select {
	case <-l.greeted:
		if l.greetErr != nil {
			return linkError{l.greetErr}
		}
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

var helloForm = regexp.MustCompile(`^([0-9a-fA-F-]{32,36}|-) (\d+|-) (\d+(?:\.\d+)?|-)$`)

// parseHello reads the boot ID, the start of process 1 in ticks, and the uptime.
// A container shares its kernel's uptime, and may share its boot ID; process 1 is its own.
func parseHello(facts string, now time.Time) (boot Boot, bootedBy time.Time) {
	const ticksPerSecond = 100
	fields := helloForm.FindStringSubmatch(facts)
	if fields == nil || (fields[1] == "-" && fields[2] == "-") {
		return "", time.Time{}
	}
	if age, err := strconv.ParseFloat(fields[3], 64); err == nil {
		if ticks, err := strconv.ParseFloat(fields[2], 64); err == nil && ticks/ticksPerSecond <= age {
			age -= ticks / ticksPerSecond
		}
		// Without the monotonic reading, which stands still while the controller sleeps.
		bootedBy = now.Round(0).Add(-time.Duration(age * float64(time.Second)))
	}
	return Boot(fields[1] + "/" + fields[2]), bootedBy
}

// A request is sh text for the long-lived shell.
type request struct {
	script string
	needs  []*part
	// compose, if set, makes the script once the shell is free for this request.
	compose func() string
	// feed, if set, writes raw bytes after the script's first note.
	feed func(io.Writer) error
	// leaseOptional lets the script run even if another job holds the host.
	leaseOptional bool
	// reboots says that the script may end the boot.
	reboots bool
	// limit, if set, replaces MaxOutput.
	limit int
}

// exchange sends a request and waits for its reply. The caller holds the shellLock.
// The braces keep a request that arrives in part from running in part.
func (l *link) exchange(ctx context.Context, r request) (*wire.Reply, error) {
	if err := cmp.Or(context.Cause(ctx), l.lost(ctx)); err != nil {
		return nil, err
	}
	var text strings.Builder
	reply := l.Expect(cmp.Or(r.limit, MaxOutput))
	fmt.Fprintf(&text, "{\nplan_id=%d\n", reply.ID)
	for _, needed := range r.needs {
		if !l.loaded[needed] {
			l.loaded[needed] = true
			text.WriteString(needed.text)
		}
	}
	shared := l.push != nil && !l.push.Whole()
	if shared {
		text.WriteString("plan_lock_output\n")
	}
	if r.compose != nil {
		r.script = r.compose()
	}
	text.WriteString(r.script + "\n")
	if shared {
		text.WriteString("plan_unlock_output\n")
	}
	if r.feed != nil {
		text.WriteString("plan_end\n}\n")
	} else {
		text.WriteString("plan_end\n} </dev/null\n")
	}

	// Nothing else can free a shell that is busy with a request which nobody awaits.
	defer context.AfterFunc(ctx, func() { l.Close(errClosedByUs) })()
	var err error
	if !l.begin(text.String()) {
		_, err = io.WriteString(l, text.String())
	}
	if err == nil && r.feed != nil {
		err = l.feed(reply, r.feed)
	}
	// The host may answer although the contents were wrong, so the sender's error comes first.
	if source := new(sourceError); errors.As(err, &source) {
		return nil, source.error
	}
	if l.Wait(context.Background(), reply) == nil {
		<-l.greeted // the hello came first, and callers rely on what it said
		return reply, nil
	}
	return nil, l.lost(ctx)
}

func (l *link) feed(reply *wire.Reply, write func(io.Writer) error) error {
	select {
	case <-reply.Noted():
	case <-reply.Done():
	case <-l.Done():
	}
	if _, ready := reply.Note("go"); !ready {
		return nil
	}
	err := write(l)
	if source := new(sourceError); errors.As(err, &source) {
		l.Close(errClosedByUs)
	}
	return err
}

// lost says why the link is of no more use, or is nil.
func (l *link) lost(ctx context.Context) error {
	if l.Err() == nil {
		return nil
	}
	<-l.greeted
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return linkError{cmp.Or(l.greetErr, l.Err())}
}
