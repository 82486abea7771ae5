package docker

import (
	"context"
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

type volume struct {
	object
	Driver string
}

type volumeArgs struct {
	named
	Driver  string `salt:"driver" flag:"driver" help:"Its driver."`
	Options pairs  `salt:"driver_opts" flag:"opt" help:"Options for the driver of a new volume."`
	Force   bool   `salt:"force" help:"Replace a volume that has another driver, and lose its data."`
}

func (a volumeArgs) create(ctx context.Context, e engine) (*modules.Map, error) {
	var made volume
	_, err := e.run(ctx, "Failed to create volume '"+a.Name+"'", command(slices.Concat([]string{"volume", "create"}, flagsOf(a), []string{a.Name})...))
	if err == nil {
		err = e.inspect(ctx, "volume", a.Name, &made)
	}
	return made.data, err
}

func (e engine) removeVolume(ctx context.Context, name string) error {
	_, err := e.run(ctx, "Failed to remove volume '"+name+"'", command("volume", "rm", name))
	return err
}

func volumePresent(ctx context.Context, e engine, a volumeArgs) (modules.Decision, error) {
	var old volume
	if err := e.inspect(ctx, "volume", a.Name, &old); err != nil || (old.exists() && (a.Driver == "" || a.Driver == old.Driver)) {
		return modules.Decision{Outcome: decide.Outcome(nil, "Volume '%s' already exists.", a.Name)}, err
	}
	predicted := decide.Outcome(nil, "The volume '%s' will be created", a.Name)
	if old.exists() {
		if !a.Force {
			return modules.Decision{}, fmt.Errorf("Driver for existing volume '%s' ('%s') does not match specified driver ('%s') and force is False", a.Name, old.Driver, a.Driver)
		}
		predicted = decide.Outcome(nil, "The volume '%s' will be replaced with a new one using the driver '%s'", a.Name, a.Driver)
	}
	return modules.Decision{Outcome: predicted, Act: func(ctx context.Context) (modules.Outcome, error) {
		outcome := decide.Outcome(modules.MapOf(), "The volume '%s' was created", a.Name)
		if old.exists() {
			if err := e.removeVolume(ctx, a.Name); err != nil {
				return outcome, err
			}
			outcome.Changes.Set("removed", true)
		}
		made, err := a.create(ctx, e)
		if err == nil {
			outcome.Changes.Set("created", made)
		}
		return outcome, err
	}}, nil
}

type volumeAbsentArgs struct {
	named
	Driver string `salt:"driver" help:"Accepted; a name is unique among all drivers."`
}

func volumeAbsent(ctx context.Context, e engine, a volumeAbsentArgs) (modules.Decision, error) {
	var old volume
	if err := e.inspect(ctx, "volume", a.Name, &old); err != nil || !old.exists() {
		return modules.Decision{Outcome: decide.Outcome(nil, "Volume '%s' already absent", a.Name)}, err
	}
	return decide.Pending(decide.Outcome(nil, "The volume '%s' will be removed", a.Name), decide.Outcome(modules.MapOf("removed", true), "The volume '%s' was removed", a.Name),
		func(ctx context.Context) error { return e.removeVolume(ctx, a.Name) })
}

func registerVolumes(r *modules.Registry) {
	addState(r, "volume.present", "Makes sure that a volume exists.", volumePresent, nil)
	addState(r, "volume.absent", "Makes sure that a volume does not exist. Its data is deleted.", volumeAbsent, nil)
}
