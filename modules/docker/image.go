package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// obtain runs a script that should give the host an image, and inspects that.
func (e engine) obtain(ctx context.Context, failure, script, name string, into *object) error {
	if _, err := e.run(ctx, failure, script); err != nil {
		return err
	}
	*into = object{}
	if err := e.inspect(ctx, "image", name, into); err != nil || into.exists() {
		return err
	}
	return modules.Failf("%s: the host still has no image of that name", failure)
}

func (e engine) pull(ctx context.Context, name string, into *object) error {
	return e.obtain(ctx, "Encountered error pulling "+name, command("pull", "--quiet", name), name, into)
}

// load gives the name to the image in an archive, if that holds just one.
func (e engine) load(ctx context.Context, file, name string, into *object) error {
	archive, err := source.Resolve(ctx, e.call, source.Spec{Sources: []string{file}, SkipVerify: true})
	if err != nil {
		return err
	}
	path, err := archive.OnHost(ctx, e.call)
	if err != nil {
		return err
	}
	failure := fmt.Sprintf("Encountered error loading %s as %s", archive.Name, name)
	printed, err := e.run(ctx, failure, command("load", "--quiet", "--input", hostfile.Operand(path)))
	if err != nil {
		return err
	}
	script := ":"
	if lines := hostcmd.Lines(printed); len(lines) == 1 {
		script = command("tag", lines[0][strings.LastIndex(lines[0], " ")+1:], name)
	}
	return e.obtain(ctx, failure, script, name, into)
}

type buildOptions struct {
	Dockerfile string `salt:"dockerfile" help:"The Dockerfile, relative to the folder."`
	Arguments  pairs  `salt:"buildargs" flag:"build-arg" help:"Values for its ARG lines. They show in the process list."`
	Cache      bool   `salt:"cache" default:"true" help:"Use the layers of earlier builds."`
}

func (e engine) build(ctx context.Context, dir, name string, o buildOptions, into *object) error {
	words := slices.Concat([]string{"build", "--quiet", "--tag", name}, client.Options("--file", o.Dockerfile), flagsOf(o), client.If(!o.Cache, "--no-cache"), []string{"."})
	return e.obtain(ctx, fmt.Sprintf("Encountered error building %s as %s", dir, name), "cd "+hostfile.Word(dir)+" || exit\n"+command(words...), name, into)
}

type imageArgs struct {
	named
	Tag   string `salt:"tag" help:"Its tag. build and load need one."`
	Build string `salt:"build" help:"A folder on the host to build it from, instead of pulling it."`
	Load  string `salt:"load" help:"An archive of docker save to load it from: a file on the host, or a URL."`
	Force bool   `salt:"force" help:"Pull, build or load it even if the host has it."`
	buildOptions
}

func (a imageArgs) Validate() error {
	if a.Build != "" && a.Load != "" {
		return errors.New("Only one of 'build' and 'load' is permitted.")
	}
	if a.Build+a.Load != "" && a.Tag == "" {
		return errors.New("The 'tag' argument is required if 'build' or 'load' is used.")
	}
	return hostcmd.Word("the image", a.reference())
}

func (a imageArgs) reference() string { return strings.TrimSuffix(a.Name+":"+a.Tag, ":") }

func imagePresent(ctx context.Context, e engine, a imageArgs) (modules.Decision, error) {
	var old, now object
	name := a.reference()
	if err := e.inspect(ctx, "image", name, &old); err != nil || (old.exists() && !a.Force) {
		return modules.Decision{Outcome: decide.Outcome(nil, "Image %s already present", name)}, err
	}
	verb, obtain := "pulled", func(ctx context.Context) error { return e.pull(ctx, name, &now) }
	if a.Build != "" {
		verb, obtain = "built", func(ctx context.Context) error { return e.build(ctx, a.Build, name, a.buildOptions, &now) }
	} else if a.Load != "" {
		verb, obtain = "loaded", func(ctx context.Context) error { return e.load(ctx, a.Load, name, &now) }
	}
	return modules.Decision{Outcome: decide.Outcome(nil, "Image %s will be %s", name, verb), Act: func(ctx context.Context) (modules.Outcome, error) {
		if err := obtain(ctx); err != nil || now.ID == old.ID {
			return decide.Outcome(nil, "Image '%s' was %s, but there were no changes", name, verb), err
		}
		return decide.Outcome(modules.MapOf("Image", name, "Id", now.ID), "Image '%s' was %s", name, verb), nil
	}}, nil
}

type imageAbsentArgs struct {
	Name   string   `salt:"name" help:"The image."`
	Images []string `salt:"images" help:"Several, instead of name."`
	Force  bool     `salt:"force" help:"Remove it even if a container uses it."`
}

// imageAbsent removes names. An image goes with its last one.
func imageAbsent(ctx context.Context, e engine, a imageAbsentArgs) (modules.Decision, error) {
	names := a.Images
	if names == nil {
		names = []string{a.Name}
	}
	var present []string
	var failure error
	for _, name := range names {
		var img object
		// It goes on after an error, so that the look-ahead learns every probe.
		failure = cmp.Or(failure, e.inspect(ctx, "image", name, &img))
		present = append(present, client.If(img.exists(), name)...)
	}
	if failure != nil || present == nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "Image %s is not present", strings.Join(names, ", "))}, failure
	}
	return modules.Decision{Outcome: decide.Outcome(nil, "Image %s will be removed", strings.Join(present, ", ")), Act: func(ctx context.Context) (modules.Outcome, error) {
		outcome := decide.Outcome(nil, "Image %s was removed", strings.Join(present, ", "))
		for i, name := range present {
			if _, err := e.run(ctx, "Failed to remove image "+name, command(slices.Concat([]string{"rmi"}, client.If(a.Force, "--force"), []string{name})...)); err != nil {
				return outcome, err
			}
			outcome.Changes = modules.MapOf("Tags", value.Strings(present[:i+1]), "retcode", 0)
		}
		return outcome, nil
	}}, nil
}

func registerImages(r *modules.Registry) {
	addState(r, "image.present", "Makes sure that the host has an image. watch pulls, builds or loads it again.", imagePresent,
		func(ctx context.Context, e engine, a imageArgs) (modules.Decision, error) {
			a.Force = true
			return imagePresent(ctx, e, a)
		})
	addState(r, "image.absent", "Makes sure that no image has a name. An image is deleted with its last name.", imageAbsent, nil)
}
