package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

func add[A any](r *modules.Registry, name, help string, run func(context.Context, engine, A) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "docker." + name, Help: help, Ignores: apiArguments}, withEngine(run))
}

// subject is a name, by each of the words that Salt's functions have for it.
type subject struct {
	Name string `salt:"name,required,alias=image,alias=network_id" help:"Its name or ID."`
}

func (s subject) Validate() error { return named(s).Validate() }

func (s subject) container(ctx context.Context, e engine) (c container, err error) {
	if err = e.inspect(ctx, "container", s.Name, &c); err == nil && !c.exists() {
		err = fmt.Errorf("No such container: %s", s.Name)
	}
	return c, err
}

// addOnContainer adds a function whose first argument is a container that exists.
func addOnContainer[A interface {
	container(context.Context, engine) (container, error)
}](r *modules.Registry, name, help string, run func(context.Context, engine, A, container) (modules.Value, error)) {
	add(r, name, help, func(ctx context.Context, e engine, a A) (modules.Value, error) {
		c, err := a.container(ctx, e)
		if err != nil {
			return nil, err
		}
		return run(ctx, e, a, c)
	})
}

// succeeds is for a function that returns true.
func (e engine) succeeds(ctx context.Context, words ...string) (modules.Value, error) {
	_, err := e.run(ctx, "'"+words[0]+"' failed", command(words...))
	return true, err
}

func registerQueries(r *modules.Registry) {
	for _, kind := range []string{"container", "image", "network", "volume"} {
		add(r, "inspect_"+kind, "Returns what the engine knows of one "+kind+".", func(ctx context.Context, e engine, a subject) (modules.Value, error) {
			var found object
			err := e.inspect(ctx, kind, a.Name, &found)
			if err == nil && !found.exists() {
				err = fmt.Errorf("No such %s: %s", kind, a.Name)
			}
			return found.data, err
		})
	}
	add(r, "exists", "Tells whether a container exists.", func(ctx context.Context, e engine, a subject) (modules.Value, error) {
		var c container
		err := e.inspect(ctx, "container", a.Name, &c)
		return c.exists(), err
	})
	add(r, "resolve_image_id", "Returns an image's ID, or false.", func(ctx context.Context, e engine, a subject) (modules.Value, error) {
		var img object
		if err := e.inspect(ctx, "image", a.Name, &img); !img.exists() {
			return false, err
		}
		return img.ID, nil
	})
	addOnContainer(r, "state", "Returns running, paused or stopped.", func(_ context.Context, _ engine, _ subject, c container) (modules.Value, error) {
		return c.state(), nil
	})
	addOnContainer(r, "pid", "Returns the ID of a container's first process.", func(_ context.Context, _ engine, _ subject, c container) (modules.Value, error) {
		return c.State.Pid, nil
	})
	addOnContainer(r, "logs", "Returns a container's output.", func(ctx context.Context, e engine, a struct {
		subject
		Tail       string `salt:"tail" help:"Only this many of the last lines."`
		Since      string `salt:"since" help:"Only what is newer than this time."`
		Timestamps bool   `salt:"timestamps" help:"Put the time before each line."`
	}, c container) (modules.Value, error) {
		words := slices.Concat([]string{"logs"}, client.Options("--tail", a.Tail, "--since", a.Since), client.If(a.Timestamps, "--timestamps"), []string{c.ID})
		return client.Read(ctx, e.call, modules.Probe{Name: "docker.logs", Script: e.script("exec 2>&1\n" + command(words...))})
	})
	names := func(ctx context.Context, e engine, words ...string) (modules.Value, error) {
		text, err := e.ask(ctx, words...)
		found := slices.DeleteFunc(hostcmd.Lines(text), func(name string) bool { return strings.Contains(name, "<none>") })
		return value.Strings(slices.Sorted(slices.Values(found))), err
	}
	add(r, "list_containers", "Returns the names of the running containers.", func(ctx context.Context, e engine, a struct {
		All bool `salt:"all" help:"Also of the stopped ones."`
	}) (modules.Value, error) {
		return names(ctx, e, append([]string{"ps", "--format", "{{.Names}}"}, client.If(a.All, "--all")...)...)
	})
	add(r, "list_tags", "Returns the names of all images.", func(ctx context.Context, e engine, _ struct{}) (modules.Value, error) {
		return names(ctx, e, "images", "--format", "{{.Repository}}:{{.Tag}}")
	})
	for _, what := range []string{"info", "version"} {
		add(r, what, "Returns what the command '"+what+"' prints, as data.", func(ctx context.Context, e engine, _ struct{}) (modules.Value, error) {
			text, err := e.ask(ctx, what, "--format", "{{json .}}")
			if err != nil {
				return nil, err
			}
			return value.ParseJSON([]byte(text))
		})
	}
}

type timeoutArgs struct {
	subject
	Timeout signature.SecondsText `salt:"timeout" help:"The seconds that it gets to stop."`
}

type removeArgs struct {
	subject
	Force   bool                  `salt:"force" help:"Kill it if it is running."`
	Volumes bool                  `salt:"volumes" help:"Also delete its unnamed volumes."`
	Stop    bool                  `salt:"stop" help:"Stop it first."`
	Timeout signature.SecondsText `salt:"timeout" help:"The seconds that it gets to stop."`
}

func registerControls(r *modules.Registry) {
	for verb, expected := range map[string]string{"start": running, "stop": stopped, "restart": running, "kill": stopped, "pause": paused, "unpause": running} {
		addOnContainer(r, verb, "Runs '"+verb+"' on a container, and returns its old and new state.", func(ctx context.Context, e engine, a timeoutArgs, c container) (modules.Value, error) {
			if c.state() == expected && verb != "restart" {
				// Salt's result is false here, which would fail a module.run that is repeated.
				return modules.MapOf("result", true, "state", change(expected, expected), "comment", "Container '"+a.Name+"' already "+expected), nil
			}
			script := command(slices.Concat([]string{verb}, client.Options("-t", string(a.Timeout)), []string{c.ID})...)
			if verb == "kill" {
				script += "engine wait " + c.ID + " || :"
			}
			if _, err := e.run(ctx, "Failed to "+verb+" container '"+a.Name+"'", script); err != nil {
				return nil, err
			}
			var now container
			err := e.inspect(ctx, "container", a.Name, &now)
			return modules.MapOf("result", now.state() == expected || (!now.exists() && expected == stopped), "state", change(c.state(), value.OrNone(now.state()))), err
		})
	}
	addOnContainer(r, "signal", "Sends a signal to a container.", func(ctx context.Context, e engine, a struct {
		subject
		Signal string `salt:"signal,required" help:"Such as SIGHUP."`
	}, c container) (modules.Value, error) {
		return e.succeeds(ctx, "kill", "--signal="+a.Signal, c.ID)
	})
	addOnContainer(r, "rm", "Removes a container, and returns its ID in a list.", func(ctx context.Context, e engine, a removeArgs, c container) (modules.Value, error) {
		script := command(slices.Concat([]string{"rm"}, client.If(a.Force, "--force"), client.If(a.Volumes, "--volumes"), []string{c.ID})...)
		if a.Stop {
			script = c.stop(string(a.Timeout)) + script
		}
		_, err := e.run(ctx, "Failed to remove container '"+a.Name+"'", script)
		return value.NewList(c.ID), err
	})
}

type execArgs struct {
	subject
	Command string `salt:"cmd,required" help:"The command, for the container's sh. It shows in the host's process list."`
	Stdin   string `salt:"stdin" help:"Its input."`
}

func registerCommands(r *modules.Registry) {
	trim := func(text string) string { return strings.TrimRight(text, " \t\r\n") }
	for _, f := range []struct {
		name, returns string
		result        func(modules.Output) modules.Value
	}{
		{"run", "all that it printed", func(out modules.Output) modules.Value { return trim(out.Stdout + out.Stderr) }},
		{"run_stdout", "its standard output", func(out modules.Output) modules.Value { return trim(out.Stdout) }},
		{"run_stderr", "its standard error", func(out modules.Output) modules.Value { return trim(out.Stderr) }},
		{"retcode", "its exit status", func(out modules.Output) modules.Value { return out.Status }},
		{"run_all", "its status and both outputs", func(out modules.Output) modules.Value {
			return modules.MapOf("pid", out.PID, "retcode", out.Status, "stdout", trim(out.Stdout), "stderr", trim(out.Stderr))
		}},
	} {
		modules.AddFunction(r, modules.Function[execArgs]{Name: "docker." + f.name, Help: "Runs a command in a container, and returns " + f.returns + ".",
			Ignores: append([]string{"output_loglevel", "use_vt"}, apiArguments...),
			Run: withEngine(func(ctx context.Context, e engine, a execArgs) (modules.Return, error) {
				c, err := a.container(ctx, e)
				if err != nil {
					return modules.Return{}, err
				}
				script := e.script("engine exec --interactive " + shell.Join(c.ID, "sh", "-c", a.Command))
				out, err := e.call.Host.Act(ctx, modules.Action{Name: "exec", Script: script, Stdin: []byte(a.Stdin)})
				return modules.Return{Value: f.result(out), Retcode: out.Status}, err
			})})
	}
}

type repositoryArgs struct {
	Repository string `salt:"repository,required" help:"The image's new name."`
	Tag        string `salt:"tag" default:"latest" help:"Its tag."`
}

func (a repositoryArgs) reference() string { return a.Repository + ":" + a.Tag }

func registerImageFunctions(r *modules.Registry) {
	obtained := func(name string, obtain func(into *object) error) (modules.Value, error) {
		var img object
		err := obtain(&img)
		return modules.MapOf("Image", name, "Id", img.ID), err
	}
	add(r, "pull", "Pulls an image.", func(ctx context.Context, e engine, a subject) (modules.Value, error) {
		return obtained(a.Name, func(into *object) error { return e.pull(ctx, a.Name, into) })
	})
	type fromPath struct {
		Path string `salt:"path,required,alias=source" help:"The folder or archive on the host."`
		repositoryArgs
	}
	add(r, "build", "Builds an image from a folder.", func(ctx context.Context, e engine, a struct {
		fromPath
		buildOptions
	}) (modules.Value, error) {
		return obtained(a.reference(), func(into *object) error { return e.build(ctx, a.Path, a.reference(), a.buildOptions, into) })
	})
	add(r, "load", "Loads an image from an archive of docker save.", func(ctx context.Context, e engine, a fromPath) (modules.Value, error) {
		return obtained(a.reference(), func(into *object) error { return e.load(ctx, a.Path, a.reference(), into) })
	})
	add(r, "import", "Makes an image of an archive of files.", func(ctx context.Context, e engine, a fromPath) (modules.Value, error) {
		return obtained(a.reference(), func(into *object) error {
			return e.obtain(ctx, "Failed to import "+a.Path, command("import", "--", hostfile.Operand(a.Path), a.reference()), a.reference(), into)
		})
	})
	add(r, "tag", "Gives an image another name.", func(ctx context.Context, e engine, a struct {
		subject
		repositoryArgs
	}) (modules.Value, error) {
		return e.succeeds(ctx, "tag", "--", a.Name, a.reference())
	})
	add(r, "rmi", "Removes images by their names.", func(ctx context.Context, e engine, a struct {
		Names []modules.Value `salt:",args" help:"The images."`
		Force bool            `salt:"force" help:"Remove them even if a container uses them."`
	}) (modules.Value, error) {
		names, err := signature.Strings(value.NewList(a.Names...), modules.Origin{})
		if err == nil {
			_, err = e.succeeds(ctx, slices.Concat([]string{"rmi"}, client.If(a.Force, "--force"), []string{"--"}, names)...)
		}
		return modules.MapOf("Tags", value.Strings(names), "retcode", 0), err
	})
}

type connectionArgs struct {
	Container string `salt:"container,required" help:"The container."`
	Network   string `salt:"net_id,required,alias=network_id" help:"The network."`
}

func registerFunctions(r *modules.Registry) {
	registerQueries(r)
	registerControls(r)
	registerCommands(r)
	registerImageFunctions(r)
	add(r, "login", "Logs in to the registries of the pillar key docker-registries, and of keys that end so.", login)
	add(r, "create_volume", "Creates a volume, and describes it.", func(ctx context.Context, e engine, a volumeArgs) (modules.Value, error) { return a.create(ctx, e) })
	add(r, "remove_volume", "Deletes a volume.", func(ctx context.Context, e engine, a named) (modules.Value, error) {
		return true, e.removeVolume(ctx, a.Name)
	})
	add(r, "create_network", "Creates a network.", func(ctx context.Context, e engine, a struct {
		named
		networkOptions
	}) (modules.Value, error) {
		id, err := e.run(ctx, "Failed to create network '"+a.Name+"'", a.create(a.Name))
		return modules.MapOf("Id", id, "Warning", ""), err
	})
	add(r, "remove_network", "Removes a network that no container is in.", func(ctx context.Context, e engine, a subject) (modules.Value, error) {
		return e.succeeds(ctx, "network", "rm", a.Name)
	})
	add(r, "connect_container_to_network", "Connects a container to a network.", func(ctx context.Context, e engine, a struct {
		connectionArgs
		Aliases items  `salt:"aliases" help:"Its further names there."`
		IPv4    string `salt:"ipv4_address" help:"Its address."`
		IPv6    string `salt:"ipv6_address" help:"Its IPv6 address."`
	}) (modules.Value, error) {
		flags := attachment{ipv4: a.IPv4, ipv6: a.IPv6, aliases: a.Aliases}.flags("--alias")
		return e.succeeds(ctx, slices.Concat([]string{"network", "connect"}, flags, []string{"--", a.Network, a.Container})...)
	})
	add(r, "disconnect_container_from_network", "Disconnects a container from a network.", func(ctx context.Context, e engine, a connectionArgs) (modules.Value, error) {
		return e.succeeds(ctx, "network", "disconnect", "--", a.Network, a.Container)
	})
}
