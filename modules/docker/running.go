package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

type runningArgs struct {
	named
	containerOptions
	Force           bool                  `salt:"force" help:"Replace the container on every run."`
	WatchAction     string                `salt:"watch_action" default:"force" help:"What watch does: force replaces the container, and a signal such as SIGHUP is sent to it."`
	Start           bool                  `salt:"start" default:"true" help:"Start it. If false, a new container is only created."`
	ShutdownTimeout signature.SecondsText `salt:"shutdown_timeout" help:"The seconds that the old container gets to stop."`
}

func (a runningArgs) Validate() error { return errors.Join(a.named.Validate(), a.check()) }

// spare is the name of a container that is not yet, or never will be, the real one.
func (a runningArgs) spare() string { return a.Name + "-sshplan-new" }

// trial makes a container that is never started, to learn what the arguments come to. Salt does that on every run.
func (a runningArgs) trial(ctx context.Context, e engine) (fresh container, err error) {
	a.Networks = nil // which may not exist yet, in a test run
	action := modules.Action{Name: "trial", Script: e.script(a.functions() + trialScript.With(shell.Vars{"spare": a.spare()})), Harmless: true, Repeatable: true, Quiet: true}
	text, err := client.Run(ctx, e.call, action, "The new settings of container '"+a.Name+"' were refused")
	if err != nil {
		return fresh, decide.NotReady(err)
	}
	return fresh, decode(text, &fresh)
}

// reasonsToReplace returns the changes for which a container must be made anew.
func (a runningArgs) reasonsToReplace(ctx context.Context, e engine, old container, img object) (*modules.Map, error) {
	digest := old.Config.Labels[digestLabel]
	switch {
	case a.Force:
		return modules.MapOf("forced_update", true), nil
	case !old.exists() || old.Image != img.ID:
		return modules.MapOf("image", change(value.OrNone(old.Image), value.OrNone(img.ID))), nil
	case digest == a.digest():
		return modules.MapOf(), nil
	}
	fresh, err := a.trial(ctx, e)
	if err != nil {
		return nil, err
	}
	if found := differences(old, fresh, len(a.Networks) > 0); found.Len() > 0 {
		return modules.MapOf("container", found), nil
	}
	if digest == "" { // another tool made it, just so
		return modules.MapOf(), nil
	}
	return modules.MapOf("container", modules.MapOf("Config", modules.MapOf("Labels", change(modules.MapOf(digestLabel, digest), modules.MapOf(digestLabel, a.digest()))))), nil
}

func (a runningArgs) decide(ctx context.Context, e engine, signal string) (modules.Decision, error) {
	var old container
	var img object
	if _, err := e.call.Host.Look(ctx, e.probe("container", a.Name), e.probe("image", a.Image)); err != nil {
		return modules.Decision{}, err
	}
	if err := cmp.Or(e.inspect(ctx, "container", a.Name, &old), e.inspect(ctx, "image", a.Image, &img)); err != nil {
		return modules.Decision{}, err
	}
	changes, err := a.reasonsToReplace(ctx, e, old, img)
	if err != nil {
		return modules.Decision{}, err
	}
	if changes.Len() == 0 {
		return a.keep(e, old, signal)
	}
	verb := map[bool]string{false: "created", true: "replaced"}[old.exists()]
	return modules.Decision{Outcome: decide.Outcome(changes, "Container '%s' would be %s", a.Name, verb), Act: func(ctx context.Context) (modules.Outcome, error) {
		if !img.exists() {
			if err := e.pull(ctx, a.Image, &img); err != nil {
				return modules.Outcome{}, err
			}
			if old.Image == img.ID { // only the tag was missing
				d, err := a.decide(ctx, e, signal)
				return hostcmd.Perform(ctx, d, err)
			}
		}
		return a.replace(ctx, e, old, changes)
	}}, nil
}

func (a runningArgs) replace(ctx context.Context, e engine, old container, reasons *modules.Map) (modules.Outcome, error) {
	script := replaceScript.With(shell.Vars{"name": a.Name, "old": old.ID, "spare": a.spare(), "seconds": string(a.ShutdownTimeout), "start": shell.Flag(a.Start)})
	_, err := e.run(ctx, "Failed to create or start container '"+a.Name+"'", a.functions()+script)
	outcome := decide.Outcome(modules.MapOf(), "Created container '%s'", a.Name)
	now, err := a.observe(ctx, e, old, &outcome, err)
	if now.ID == old.ID || (!now.exists() && err != nil && !old.exists()) {
		return outcome, err
	}
	ids := modules.MapOf()
	if old.exists() {
		outcome.Comment = "Replaced" + strings.TrimPrefix(outcome.Comment, "Created")
		ids.Set("removed", value.NewList(old.ID))
		if found, has := reasons.Get("container"); has {
			outcome.Changes.Set("container", found)
		}
	}
	if ids.Set("added", value.OrNone(now.ID)); old.exists() && now.exists() && old.Image != now.Image {
		outcome.Changes.Set("image", change(old.Image, now.Image))
	}
	outcome.Changes.Set("container_id", ids)
	return outcome, err
}

// observe looks at the container after an action, which may have failed, and adds what became of its state.
// If that cannot be told, it returns the old one.
func (a runningArgs) observe(ctx context.Context, e engine, old container, outcome *modules.Outcome, failure error) (now container, _ error) {
	if _, ran := errors.AsType[*modules.FailedError](failure); failure != nil && !ran {
		return old, failure
	}
	if err := e.inspect(ctx, "container", a.Name, &now); err != nil {
		return old, errors.Join(failure, err)
	}
	if before, after := old.state(), now.state(); before != after {
		outcome.Changes.Set("state", change(value.OrNone(before), value.OrNone(after)))
		if old.exists() {
			outcome.Comment += fmt.Sprintf(". State changed from '%s' to '%s'", before, after)
		}
	}
	if failure == nil && a.Start && (now.state() != running || now.State.Restarting) {
		failure = modules.Failf("Container is not running: '%s' exited with status %d. Its logs may say why", a.Name, now.State.ExitCode)
	}
	return now, failure
}

// keep decides on a container that need not be replaced.
func (a runningArgs) keep(e engine, old container, signal string) (modules.Decision, error) {
	script, networks := old.reconnect(a.Networks)
	changes, predicted, done := modules.MapOf(), []string{}, []string{fmt.Sprintf("Container '%s' is already configured as specified", a.Name)}
	if script != "" {
		changes.Set("container", modules.MapOf("Networks", networks))
		predicted, done = []string{"Network configuration would be updated"}, []string{"Network configuration was updated"}
	}
	switch state := old.state(); {
	case a.Start && state != running:
		script += command(map[string]string{stopped: "start", paused: "unpause"}[state], old.ID)
		predicted = append(predicted, "Container would be started")
	case a.Start && old.State.Restarting:
		return modules.Decision{}, fmt.Errorf("Container is not running: '%s' exited with status %d, and is being restarted", a.Name, old.State.ExitCode)
	case signal != "" && state == running:
		script += command("kill", "--signal="+signal, old.ID)
		changes.Set("signal", signal)
		predicted, done = append(predicted, "Signal "+signal+" would be sent to container"), append(done, "Sent signal "+signal+" to container")
	}
	if script == "" {
		return decide.Settled("%s", done[0])
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: strings.Join(predicted, ". "), Changes: changes}, Act: func(ctx context.Context) (modules.Outcome, error) {
		_, err := e.run(ctx, "Failed to update container '"+a.Name+"'", script)
		outcome := modules.Outcome{Comment: strings.Join(done, ". "), Changes: changes.Clone()}
		if err != nil {
			outcome.Changes = modules.MapOf()
		}
		_, err = a.observe(ctx, e, old, &outcome, err)
		return outcome, err
	}}, nil
}

func containerRunning(ctx context.Context, e engine, a runningArgs) (modules.Decision, error) {
	return a.decide(ctx, e, "")
}

func containerWatched(ctx context.Context, e engine, a runningArgs) (modules.Decision, error) {
	a.Force = a.WatchAction == "force"
	return a.decide(ctx, e, a.WatchAction)
}
