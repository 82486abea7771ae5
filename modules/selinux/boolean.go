package selinux

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

var (
	liveBooleansProbe = modules.Probe{Name: "selinux.booleans", Script: hostcmd.Need("getsebool", "SELinux's tools") + "getsebool -a"}
	// Only semanage, which is slow, knows the values for the next boot.
	keptBooleansProbe = modules.Probe{Name: "selinux.kept_booleans", Script: needSemanage + "semanage boolean -l -n"}

	liveBoolean = regexp.MustCompile(`(?m)^(\w+) --> (on|off)()()`)
	keptBoolean = regexp.MustCompile(`(?m)^(\w+) +\((on|off) *, *(on|off)\) *(.*)`)
	validName   = regexp.MustCompile(`^\w[\w.-]*$`)
)

func registerBooleans(r *modules.Registry) {
	modules.AddState(r, modules.State[booleanArgs]{Name: "selinux.boolean", Help: "Makes sure that an SELinux boolean has a value.", Decide: setBoolean})
	addAction(r, "selinux.setsebool", "Sets an SELinux boolean.", setBoolean)
	lookup.Add(r, modules.Function[pairsArgs]{Name: "selinux.setsebools", Help: "Sets several SELinux booleans at once."},
		func(ctx context.Context, c *modules.Call, a pairsArgs) (modules.Value, error) {
			return true, setsebool(ctx, c, a.Persist, a.words...)
		})
	lookup.Add(r, modules.Function[struct{}]{Name: "selinux.list_sebool", Help: "Returns the State, Default and Description of each SELinux boolean."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			booleans, err := readBooleans(ctx, c, true)
			all := value.NewMap()
			for _, b := range booleans {
				all.Set(b.name, b.describe())
			}
			return all, err
		})
	lookup.Add(r, modules.Function[booleanName]{Name: "selinux.getsebool", Help: "Returns the State, Default and Description of an SELinux boolean."},
		func(ctx context.Context, c *modules.Call, a booleanName) (modules.Value, error) {
			b, err := a.find(ctx, c, true)
			if b == nil {
				return value.NewMap(), err
			}
			return b.describe(), err
		})
}

type boolean struct{ name, live, kept, description string }

func (b boolean) describe() *modules.Map {
	return modules.MapOf("State", b.live, "Default", b.kept, "Description", b.description)
}

func readBooleans(ctx context.Context, c *modules.Call, withKept bool) ([]boolean, error) {
	probe, line := liveBooleansProbe, liveBoolean
	if withKept {
		probe, line = keptBooleansProbe, keptBoolean
	}
	text, err := hostcmd.Ask(ctx, c, probe)
	var all []boolean
	for _, f := range line.FindAllStringSubmatch(text, -1) {
		all = append(all, boolean{f[1], f[2], f[3], f[4]})
	}
	return all, err
}

type booleanName struct {
	Name string `salt:"name,required,alias=boolean" help:"The boolean."`
}

func (a booleanName) find(ctx context.Context, c *modules.Call, withKept bool) (*boolean, error) {
	all, err := readBooleans(ctx, c, withKept)
	if at := slices.IndexFunc(all, func(b boolean) bool { return b.name == a.Name }); at >= 0 {
		return &all[at], err
	}
	return nil, err
}

type persistArgs struct {
	Persist bool `salt:"persist" help:"Also for later boots."`
}

type booleanArgs struct {
	booleanName
	Value onOff `salt:"value,required" help:"on or off."`
	persistArgs
}

type pairsArgs struct {
	Pairs *modules.Map `salt:"pairs,required" help:"on or off, by boolean."`
	persistArgs

	words []string
}

func (a *pairsArgs) Validate() error {
	for name, v := range a.Pairs.All() {
		var wanted onOff
		if err := wanted.DecodeArg(v, modules.Origin{}); err != nil || !validName.MatchString(value.Str(name)) {
			return cmp.Or(err, fmt.Errorf("%s is not the name of a boolean", value.Repr(name)))
		}
		a.words = append(a.words, value.Str(name)+"="+wanted.String())
	}
	return nil
}

func setsebool(ctx context.Context, c *modules.Call, persist bool, pairs ...string) error {
	command := "setsebool "
	if persist {
		command += "-P "
	}
	return c.Do(ctx, modules.Action{Name: "setsebool", Script: command + shell.Join(pairs...)})
}

func setBoolean(ctx context.Context, c *modules.Call, a booleanArgs) (modules.Decision, error) {
	b, err := a.find(ctx, c, a.Persist)
	if err != nil || b == nil {
		return modules.Decision{}, cmp.Or(err, decide.NotReady(fmt.Errorf("Boolean %s is not available", a.Name)))
	}
	wanted := a.Value.String()
	changes := modules.MapOf("State", modules.MapOf("old", b.live, "new", wanted))
	if a.Persist && b.kept != wanted {
		changes.Set("Default", modules.MapOf("old", b.kept, "new", wanted))
	} else if b.live == wanted {
		return decide.Settled("Boolean is in the correct state")
	}
	return decide.Pending(decide.Outcome(nil, "Boolean %s is set to be changed to %s", a.Name, wanted), decide.Outcome(changes, "Boolean %s has been set to %s", a.Name, wanted),
		func(ctx context.Context) error { return setsebool(ctx, c, a.Persist, a.Name+"="+wanted) })
}
