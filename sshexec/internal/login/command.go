package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/sshplan/sshplan/sshexec/internal/child"
	"github.com/sshplan/sshplan/sshexec/internal/sshconfig"
)

// Hundreds of key exchanges at once would starve each other until all time out. So only so many
// commands start at a time, and each makes way when it is in, or seems to wait for the network.
var maxStarting = 8 * runtime.NumCPU()

const startingTime = 500 * time.Millisecond

// Run logs in with the Endpoint's SSHCommand, and returns when the host has begun to
// run remote. The timeout and the errors are those of [Dialer.Dial].
func (d *Dialer) Run(ctx context.Context, e Endpoint, remote string, terminal bool) (*child.Process, error) {
	if e.Down != "" {
		return nil, &Error{Kind: Network, Message: e.Down}
	}
	t := d.guessDestination(ctx, e)
	d.timeouts.Store(e.Name, t.timeout)
	select {
	case d.starting <- struct{}{}:
	case <-ctx.Done():
		return nil, t.interrupted(ctx, "no login got through")
	}
	makeWay := time.AfterFunc(startingTime, func() { <-d.starting })
	defer func() {
		if makeWay.Stop() {
			<-d.starting
		}
	}()
	flags := []string{"-T"}
	if terminal {
		flags = []string{"-tt", "-e", "none"}
	}
	p, failure := d.runPaced(ctx, t, func(ctx context.Context) (*child.Process, *Error) { return d.runOnce(ctx, e, t, flags, remote) })
	if failure != nil {
		return nil, failure
	}
	return p, nil
}

// guessDestination is our reading of ssh_config. It serves for pacing and for messages
// only, as the command has its own, and may know directives that we do not.
func (d *Dialer) guessDestination(ctx context.Context, e Endpoint) *destination {
	if t, err := d.resolve(ctx, e); err == nil {
		return t
	}
	return &destination{
		Settings: &sshconfig.Settings{HostName: cmp.Or(e.Host, e.Name), User: cmp.Or(e.User, d.local.User), Port: cmp.Or(e.Port, 22), IdentityFiles: e.IdentityFiles},
		password: e.Password, passphrase: e.Passphrase, timeout: cmp.Or(e.Timeout, DefaultTimeout),
	}
}

// runPaced is dial for a command. Each one logs in to the jump host anew, so that is where they queue.
func (d *Dialer) runPaced(ctx context.Context, t *destination, run func(context.Context) (*child.Process, *Error)) (*child.Process, *Error) {
	first := t
	for first.jump != nil {
		first = first.jump
	}
	g := d.gates.get(first.place(), newGate)
	ctx, clock := startClock(ctx, t.timeout, &d.prompter.active)
	defer clock.stop()
	began := time.Now()
	if !g.enter(ctx, clock) {
		return nil, t.interrupted(ctx, "no login got through")
	}
	defer g.leave()
	for try := 0; ; try++ {
		p, failure := run(ctx)
		if failure == nil || failure.Kind != Network {
			g.answered.touch()
		}
		if failure == nil {
			d.loggedIn.Store(t.path(), true)
			return p, nil
		}
		again := try < quickRetries || (first == t && g.answered.get().After(began))
		if !errors.Is(failure, errDroppedEarly) || !again || !backOff(ctx, try) {
			return nil, failure
		}
	}
}

func (d *Dialer) runOnce(ctx context.Context, e Endpoint, t *destination, flags []string, remote string) (*child.Process, *Error) {
	// The quotes keep a wrapper that prints its arguments from printing the mark.
	mark := rand.Text()[:10]
	c, failure := d.startCommand(e, t, flags, `echo "in"-`+mark+"; "+remote)
	if failure != nil {
		return nil, failure
	}
	defer c.stopAnswering()
	var printed excerpt
	arrived := make(chan bool, 1)
	go func() { arrived <- skipPast(io.TeeReader(c, &printed), "in-"+mark) }()
	for {
		select {
		case in := <-arrived:
			if in {
				return c.Process, nil
			}
			continue
		case <-c.Exited():
			// A shell that fails at once has still begun. A master may hold the pipe open.
			if arrivesSoon(arrived, c.Wait()) {
				return c.Process, nil
			}
			failure = c.explainExit(printed.String())
		case failure = <-c.refused:
		case <-ctx.Done():
			failure = t.interrupted(ctx, c.name()+" got no shell"+saying(printed.String()+" "+c.Said()))
		}
		c.Close()
		return nil, failure
	}
}

// sshFailed is the exit status of ssh for a failure of its own.
const sshFailed = 255

func arrivesSoon(arrived <-chan bool, status int) bool {
	if status == sshFailed {
		return false
	}
	select {
	case in := <-arrived:
		return in
	case <-time.After(time.Second):
		return false
	}
}

// skipPast reads byte by byte, so that what follows the word stays unread.
func skipPast(r io.Reader, word string) bool {
	last := make([]byte, len(word))
	for string(last) != word {
		copy(last, last[1:])
		if _, err := io.ReadFull(r, last[len(word)-1:]); err != nil {
			return false
		}
	}
	return true
}

// A command is one process of an SSHCommand.
type command struct {
	*child.Process
	*questioner
	words []string
}

func (c *command) name() string { return c.words[0] }

// A ProxyCommand would hand the name to a shell, and ssh itself checks it only since 9.6.
var plainHost = regexp.MustCompile(`^[\pL\pN_:][\pL\pN_.:@%+/=-]*$`)

func (d *Dialer) startCommand(e Endpoint, t *destination, flags []string, remote ...string) (*command, *Error) {
	host := cmp.Or(e.Host, e.Name)
	if !plainHost.MatchString(host) {
		return nil, failed(Config, nil, "%q is not a host's name or address", host)
	}
	c := &command{words: e.SSHCommand, questioner: d.newQuestioner(t)}
	env, batch, err := c.startAnswering()
	if batch {
		flags = append(slices.Clip(flags), "-o", "BatchMode=yes")
	}
	if err == nil {
		c.Process, err = d.children.Start(slices.Concat(e.SSHCommand, d.commandFlags(e, t), flags, []string{host}, remote), env)
	}
	if err != nil {
		c.stopAnswering()
		return nil, cmp.Or(outOfFiles(err), failed(Config, err, "cannot start the SSH command: %v; check --ssh-command, or the inventory's ssh_command", err))
	}
	return c, nil
}

var includeOption = regexp.MustCompile(`(?i)^\s*include[\s=]+"?(.*?)"?$`)

// commandFlags passes on what the inventory and the flags say, and no more. For ssh the first
// value of a setting wins, so the command's own words win over these, and these over our defaults.
func (d *Dialer) commandFlags(e Endpoint, t *destination) []string {
	var flags []string
	if file := cmp.Or(e.ConfigFile, d.configFile); file != "" {
		flags = append(flags, "-F", file)
	}
	if e.Port != 0 {
		flags = append(flags, "-p", strconv.Itoa(e.Port))
	}
	if e.User != "" {
		flags = append(flags, "-l", e.User)
	}
	for _, path := range e.IdentityFiles {
		flags = append(flags, "-i", d.local.ExpandTilde(path))
	}
	for _, option := range e.SSHOptions {
		if file := includeOption.FindStringSubmatch(option); file != nil { // an inventory's -F
			flags = append(flags, "-F", d.local.ExpandTilde(file[1]))
		} else {
			flags = append(flags, "-o", option)
		}
	}
	if d.acceptNewHostKeys {
		flags = append(flags, "-o", "StrictHostKeyChecking=accept-new")
	}
	// We notice a dead link ourselves. This ends a ControlMaster on one, which would hold up every new login.
	return append(flags, "-o", fmt.Sprintf("ServerAliveInterval=%d", max(1, min(5, t.timeout/(4*time.Second)))), "-o", "ServerAliveCountMax=4")
}
