// Package docker manages containers, images, networks and volumes, through the docker or podman command on the host.
package docker

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	engineScript  = shell.Load(scripts, "engine")
	replaceScript = shell.Load(scripts, "replace")
	trialScript   = shell.Load(scripts, "trial")
)

// Register adds the docker functions and the docker_* states.
func Register(r *modules.Registry) {
	registerContainers(r)
	registerImages(r)
	registerNetworks(r)
	registerVolumes(r)
	registerFunctions(r)
}

// apiArguments tune how Salt talks to Docker's API.
var apiArguments = []string{"client_timeout", "skip_translate", "ignore_collisions", "validate_ip_addrs", "api_response", "insecure_registry", "exec_driver"}

// engine is Docker or Podman on one host.
type engine struct {
	call         *modules.Call
	program, url string
}

func engineOf(ctx context.Context, c *modules.Call) (engine, error) {
	e := engine{call: c}
	err := client.Defaults(ctx, c, map[string]*string{"docker.program": &e.program, "docker.url": &e.url})
	return e, err
}

func (e engine) script(rest string) string {
	return engineScript.With(shell.Vars{"program": e.program, "url": e.url}) + rest
}

// command is a line of a script, which ends that if it fails.
func command(words ...string) string { return "engine " + shell.Join(words...) + " || exit\n" }

func (e engine) run(ctx context.Context, failure, script string) (string, error) {
	text, err := client.Run(ctx, e.call, modules.Action{Name: "docker", Script: e.script(script)}, failure)
	return strings.TrimSpace(text), err
}

func (e engine) ask(ctx context.Context, words ...string) (string, error) {
	return client.Read(ctx, e.call, modules.Probe{Name: "docker.query", Script: e.script(command(words...))})
}

var inspectKind = &modules.ProbeKind{Name: "docker.inspect", Split: hostcmd.SplitEach,
	Script: hostcmd.Each("answer() (\nprogram=$1 url=$2\n" + engineScript.String() + `engine "$3" inspect -- "$4"` + "\n)\n")}

// The engines exit alike whether an object is missing or they could not look.
var notFound = regexp.MustCompile(`(?i)no such (container|image|volume|network|object)|network .* not found|image not known`)

// object is what all that can be inspected has.
type object struct {
	ID   string `json:"Id"`
	Name string
	// data is all that the engine said. It is nil for something that does not exist.
	data *modules.Map
}

func (o *object) base() *object { return o }

func (o object) exists() bool { return o.data != nil }

type inspected interface{ base() *object }

func (e engine) probe(kind, name string) modules.Probe {
	return modules.Probe{Kind: inspectKind, Subject: hostcmd.Subject(e.program, e.url, kind, name)}
}

// inspect fills into, unless there is no such container, image, network or volume.
func (e engine) inspect(ctx context.Context, kind, name string, into inspected) error {
	if err := hostcmd.Word("the "+kind+"'s name", name); err != nil {
		return err
	}
	out, err := e.call.Look(ctx, e.probe(kind, name))
	if err != nil || (out.Status != 0 && notFound.MatchString(out.Stdout+out.Stderr)) {
		return err
	}
	if out.Status != 0 {
		return decide.NotReady(fmt.Errorf("Cannot inspect the %s %s: %s", kind, name, strings.TrimSpace(strings.ReplaceAll(out.Stdout+out.Stderr, "[]\n", ""))))
	}
	var found object
	if err := decode(out.Stdout, &found); err != nil {
		return err
	}
	// The engines also take the start of an ID, which a name such as "db" may happen to be.
	const shortID = 12
	if kind != "image" && strings.TrimPrefix(found.Name, "/") != name && (len(name) < shortID || !strings.HasPrefix(found.ID, name)) {
		return nil
	}
	return decode(out.Stdout, into)
}

// decode reads the first object of what inspect printed, between any warnings.
func decode(text string, into inspected) error {
	_, rest, _ := strings.Cut("\n"+text, "\n[")
	var objects []json.RawMessage
	if err := json.NewDecoder(strings.NewReader("[" + rest)).Decode(&objects); err != nil || len(objects) == 0 {
		return fmt.Errorf("Cannot read what the container engine said: %.200s", text)
	}
	data, err := value.ParseJSON(objects[0])
	if err != nil {
		return err
	}
	into.base().data, _ = data.(*modules.Map)
	return json.Unmarshal(objects[0], into)
}

func change(before, after modules.Value) *modules.Map {
	return modules.MapOf("old", before, "new", after)
}

func addState[A any](r *modules.Registry, name, help string, decision, onWatch func(context.Context, engine, A) (modules.Decision, error)) {
	state := modules.State[A]{Name: "docker_" + name, Help: help, Ignores: apiArguments, Decide: withEngine(decision)}
	if onWatch != nil {
		state.OnWatch = withEngine(onWatch)
	}
	modules.AddState(r, state)
}

func withEngine[A, R any](f func(context.Context, engine, A) (R, error)) func(context.Context, *modules.Call, A) (R, error) {
	return func(ctx context.Context, c *modules.Call, a A) (none R, _ error) {
		e, err := engineOf(ctx, c)
		if err != nil {
			return none, err
		}
		return f(ctx, e, a)
	}
}

type named struct {
	Name string `salt:"name,required" help:"Its name."`
}

func (n named) Validate() error { return hostcmd.Word("the name", n.Name) }
