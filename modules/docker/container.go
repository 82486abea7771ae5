package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

type container struct {
	object
	Image string // its ID
	State struct {
		Running, Paused, Restarting bool
		ExitCode, Pid               int
	}
	Config          struct{ Labels map[string]string }
	NetworkSettings struct{ Networks map[string]endpoint }
}

// The states of a container, as Salt has them.
const (
	running = "running"
	paused  = "paused"
	stopped = "stopped"
)

// state is empty for a container that does not exist.
func (c container) state() string {
	switch {
	case !c.exists():
		return ""
	case c.State.Paused:
		return paused
	case c.State.Running:
		return running
	}
	return stopped
}

// containers inspects several in one round trip.
func (e engine) containers(ctx context.Context, names ...string) ([]container, error) {
	probes, found := make([]modules.Probe, len(names)), make([]container, len(names))
	for i, name := range names {
		probes[i] = e.probe("container", name)
	}
	if _, err := e.call.Host.Look(ctx, probes...); err != nil {
		return nil, err
	}
	for i, name := range names {
		if err := e.inspect(ctx, "container", name, &found[i]); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (c container) stop(seconds string) string {
	script := command(slices.Concat([]string{"stop"}, client.Options("-t", seconds), []string{c.ID})...)
	if c.State.Paused {
		return command("unpause", c.ID) + script
	}
	return script
}

type stoppedArgs struct {
	Name            string                `salt:"name" help:"The container."`
	Containers      []string              `salt:"containers" help:"Several, instead of name."`
	ShutdownTimeout signature.SecondsText `salt:"shutdown_timeout" help:"The seconds that each gets to stop."`
	Unpause         bool                  `salt:"unpause" help:"Also stop a paused one."`
	ErrorOnAbsent   bool                  `salt:"error_on_absent" default:"true" help:"Fail if one does not exist."`
}

func containerStopped(ctx context.Context, e engine, a stoppedArgs) (modules.Decision, error) {
	names := a.Containers
	if names == nil {
		names = []string{a.Name}
	}
	found, err := e.containers(ctx, names...)
	if err != nil {
		return modules.Decision{}, err
	}
	byState := map[string][]string{}
	for i, c := range found {
		byState[c.state()] = append(byState[c.state()], names[i])
	}
	toStop := strings.Join(slices.Concat(byState[running], byState[paused]), ", ")
	switch {
	case a.ErrorOnAbsent && byState[""] != nil:
		return modules.Decision{}, decide.NotReady(errors.New("The following container(s) are absent: " + strings.Join(byState[""], ", ")))
	case !a.Unpause && byState[paused] != nil:
		return modules.Decision{}, errors.New("The following container(s) are paused: " + strings.Join(byState[paused], ", "))
	case toStop == "":
		subject := "All specified containers are"
		if len(names) == 1 {
			subject = "Container '" + names[0] + "' is"
		}
		return decide.Settled("%s %snot running", subject, strings.Join(client.If(byState[""] != nil, "absent or "), ""))
	}
	return modules.Decision{Outcome: decide.Outcome(nil, "The following container(s) will be stopped: %s", toStop), Act: func(ctx context.Context) (modules.Outcome, error) {
		outcome := decide.Outcome(modules.MapOf(), "The following container(s) were stopped: %s", toStop)
		for i, c := range found {
			if c.exists() && c.state() != stopped {
				if _, err := e.run(ctx, "Failed to stop container '"+names[i]+"'", c.stop(string(a.ShutdownTimeout))); err != nil {
					return outcome, err
				}
				outcome.Changes.Set(names[i], modules.MapOf("result", true, "state", change(c.state(), stopped)))
			}
		}
		return outcome, nil
	}}, nil
}

type absentArgs struct {
	named
	Force bool `salt:"force" help:"Remove it even if it is running."`
}

func containerAbsent(ctx context.Context, e engine, a absentArgs) (modules.Decision, error) {
	var c container
	if err := e.inspect(ctx, "container", a.Name, &c); err != nil || !c.exists() {
		return modules.Decision{Outcome: decide.Outcome(nil, "Container '%s' does not exist", a.Name)}, err
	}
	manner := "Successfully"
	if c.state() != stopped {
		if manner = "Forcibly"; !a.Force {
			return modules.Decision{}, decide.NotReady(errors.New("Container is running, set force to True to forcibly remove it"))
		}
	}
	return decide.Pending(decide.Outcome(nil, "Container '%s' will be removed", a.Name),
		decide.Outcome(modules.MapOf("removed", value.NewList(c.ID)), "%s removed container '%s'", manner, a.Name), func(ctx context.Context) error {
			_, err := e.run(ctx, "Failed to remove container '"+a.Name+"'", command("rm", "--force="+strconv.FormatBool(a.Force), c.ID))
			return err
		})
}

type runArgs struct {
	named
	containerOptions
	Background bool `salt:"bg" help:"Do not wait for it."`
	Replace    bool `salt:"replace" help:"First remove a stopped container of that name."`
	Force      bool `salt:"force" help:"With replace, also remove a running one."`
}

func (a runArgs) Validate() error { return errors.Join(a.named.Validate(), a.check()) }

func (a runArgs) run(ctx context.Context, e engine, old container) (modules.Outcome, error) {
	removes := a.AutoRemove && !a.Background
	a.AutoRemove = a.AutoRemove && a.Background // its logs are read first
	script := a.functions() + replaceScript.With(shell.Vars{"name": a.Name, "old": old.ID, "spare": a.Name + "-sshplan-new", "seconds": "", "start": "1"})
	if !a.Background {
		script += `[ $? = 0 ] && engine wait "$new" && engine logs "$new" 2>&1 || exit` + "\n" + strings.Join(client.If(removes, `engine rm "$new" >/dev/null`), "")
	}
	text, err := e.run(ctx, "Encountered error running container", script)
	if err != nil {
		return modules.Outcome{}, err
	}
	lines := append(strings.SplitN(text, "\n", 3), "", "")
	changes := modules.MapOf("Id", lines[0], "Name", a.Name)
	if a.Background {
		return decide.Outcome(changes, "Container was run in the background"), nil
	}
	status, err := strconv.Atoi(lines[1])
	if err != nil {
		return modules.Outcome{Changes: changes}, fmt.Errorf("Container ran, but its return code cannot be read: %w", err)
	}
	changes.Set("ExitCode", status)
	changes.Set("Logs", lines[2])
	outcome := decide.Outcome(changes, "Container ran and exited with a return code of %d", status)
	if status != 0 {
		return outcome, modules.Failf("%s", outcome.Comment)
	}
	return outcome, nil
}

func containerRun(ctx context.Context, e engine, a runArgs) (modules.Decision, error) {
	var old container
	if err := e.inspect(ctx, "container", a.Name, &old); err != nil {
		return modules.Decision{}, err
	}
	if old.exists() && (!a.Replace || (old.state() != stopped && !a.Force)) {
		return modules.Decision{}, fmt.Errorf("Container '%s' already exists. Set replace to remove it first, and force if it is running", a.Name)
	}
	return modules.Decision{Outcome: decide.Outcome(nil, "Container would be run%s", strings.Join(client.If(a.Background, " in the background"), "")),
		Act: func(ctx context.Context) (modules.Outcome, error) { return a.run(ctx, e, old) }}, nil
}

func registerContainers(r *modules.Registry) {
	addState(r, "container.running", "Makes sure that a container runs with these settings. One with other settings, or another image, is replaced.", containerRunning, containerWatched)
	addState(r, "container.stopped", "Makes sure that containers do not run.", containerStopped, nil)
	addState(r, "container.absent", "Makes sure that a container does not exist.", containerAbsent, nil)
	addState(r, "container.run", "Runs a container to its end, on every run, and fails if it does.", containerRun, nil)
}
