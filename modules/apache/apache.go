// Package apache manages the Apache HTTP server: Debian's sites, modules and snippets, and files that are written from data.
package apache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the apache functions, and the states apache.configfile and apache_*.
func Register(r *modules.Registry) {
	for _, k := range []kind{
		{word: "site", short: "site", title: "Site", dir: "sites", suffix: ".conf"},
		{word: "module", short: "mod", title: "Mod", dir: "mods", suffix: ".load"},
		{word: "conf", short: "conf", title: "Conf", dir: "conf", suffix: ".conf"},
	} {
		k.register(r)
	}
	registerConfig(r)
	registerControl(r)
}

// kind is one of the things that a2enmod and its kin link into /etc/apache2.
type kind struct{ word, short, title, dir, suffix string }

func (k kind) folder() string { return "/etc/apache2/" + k.dir + "-enabled" }

type nameArgs struct {
	Name string `salt:"name,required,alias=site,alias=mod,alias=conf" help:"Its name, with or without the file's ending."`
}

// Validate refuses what the programs would take for a pattern.
func (a nameArgs) Validate() error {
	return errors.Join(client.Operand("the name", a.Name), decide.OneLine("the name", a.Name, "/*?[{ \t"))
}

// find returns the name that the programs know, and whether that is enabled.
func (k kind) find(ctx context.Context, c *modules.Call, name string) (found string, enabled bool, err error) {
	if ending := path.Ext(name); ending == ".conf" || ending == k.suffix {
		name = strings.TrimSuffix(name, ending)
	}
	names := []string{name}
	if k.word == "site" && name == "default" {
		names = append(names, "000-default")
	}
	probes := []modules.Probe{hostfile.Stat(k.folder())}
	for _, each := range names {
		probes = append(probes, hostfile.Stat(k.folder()+"/"+each+k.suffix))
	}
	if _, err := c.Host.Look(ctx, probes...); err != nil {
		return "", false, err
	}
	for _, each := range names {
		link, err := hostfile.Lookup(ctx, c, k.folder()+"/"+each+k.suffix)
		if err != nil || link.IsLink() {
			return each, link.IsLink(), err
		}
	}
	return name, false, nil
}

func verb(enable bool) string {
	if enable {
		return "enable"
	}
	return "disable"
}

func (k kind) program(enable bool) string {
	return "a2" + strings.TrimSuffix(verb(enable), "able") + k.short
}

func (k kind) set(ctx context.Context, c *modules.Call, name string, enable bool) error {
	// a2dismod asks before it disables what Debian thinks essential. Its --force would also disable what other modules need.
	action := modules.Action{Name: "a2enmod", Script: client.Command(k.program(enable), "--", name), Stdin: []byte("Yes, do as I say!\n")}
	_, err := client.Run(ctx, c, action, fmt.Sprintf("Failed to %s %s Apache %s", verb(enable), name, k.word))
	return err
}

func (k kind) decide(ctx context.Context, c *modules.Call, name string, enable bool) (modules.Decision, error) {
	found, enabled, err := k.find(ctx, c, name)
	if err != nil {
		return modules.Decision{}, err
	}
	// On other systems there is no link, whatever Apache loads.
	if folder, err := hostfile.Lookup(ctx, c, k.folder()); err != nil || !folder.IsDir() {
		return modules.Decision{}, cmp.Or(err, decide.NotReady(fmt.Errorf("%s does not exist: this state needs Debian's package apache2", k.folder())))
	}
	if enabled == enable {
		return decide.Settled("%s already %sd.", name, verb(enable))
	}
	changes := modules.MapOf("old", name, "new", nil)
	if enable {
		changes = modules.MapOf("old", nil, "new", name)
	}
	return decide.Pending(decide.Outcome(changes, "Apache %s %s is set to be %sd.", k.word, name, verb(enable)), modules.Outcome{Changes: changes},
		func(ctx context.Context) error {
			if err := k.set(ctx, c, found, enable); err != nil {
				return err
			}
			if _, enabled, err := k.find(ctx, c, name); err != nil || enabled == enable {
				return err
			}
			return modules.Failf("%s succeeded, but the Apache %s %s is not %sd. It may have chosen another in its place", k.program(enable), k.word, name, verb(enable))
		})
}

func (k kind) register(r *modules.Registry) {
	lookup.Add(r, modules.Function[nameArgs]{Name: "apache.check_" + k.short + "_enabled", Help: "Tells whether a " + k.word + " is enabled, on Debian."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			_, enabled, err := k.find(ctx, c, a.Name)
			return enabled, err
		})
	for enable, title := range map[bool]string{true: "Enable", false: "Disable"} {
		modules.AddState(r, modules.State[nameArgs]{Name: "apache_" + k.word + "." + verb(enable) + "d",
			Help: "Makes sure that a " + k.word + " is " + verb(enable) + "d, on Debian. Apache is not reloaded.",
			Decide: func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Decision, error) {
				return k.decide(ctx, c, a.Name, enable)
			}})
		lookup.Add(r, modules.Function[nameArgs]{Name: "apache." + k.program(enable), Help: title + "s a " + k.word + ", on Debian."},
			func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
				status := fmt.Sprintf("%s %s %sd", k.title, a.Name, verb(enable))
				return modules.MapOf("Name", "Apache2 "+title+" "+k.title, k.title, a.Name, "Status", status), k.set(ctx, c, a.Name, enable)
			})
	}
}
