package mount

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

var swapsProbe = modules.Probe{Name: "mount.swaps", Script: "cat /proc/swaps"}

// readSwaps returns what Salt's mount.swaps does.
func readSwaps(ctx context.Context, c *modules.Call) (*modules.Map, error) {
	text, err := hostcmd.Ask(ctx, c, swapsProbe)
	swaps := value.NewMap()
	for line := range strings.Lines(text) {
		if f := strings.Fields(line); len(f) == 5 && f[0] != "Filename" {
			swaps.Set(unescape(f[0]), modules.MapOf("type", f[1], "size", f[2], "used", f[3], "priority", f[4]))
		}
	}
	return swaps, err
}

type swapName struct {
	Name string `salt:"name,required" help:"The device or file: a path, or a tag such as UUID=...."`
}

func (a swapName) Validate() error {
	if !isLocal(a.Name) {
		return fmt.Errorf("swap must be an absolute path or a tag such as UUID=..., not %.80q", a.Name)
	}
	return checkDevice(a.Name)
}

// stats returns the figures of a swap area, or nil if it is not in use.
func (a swapName) stats(ctx context.Context, c *modules.Call, others ...modules.Probe) (*modules.Map, error) {
	if _, err := c.Host.Look(ctx, append(others, swapsProbe, locateProbe(a.Name))...); err != nil {
		return nil, err
	}
	swaps, err := readSwaps(ctx, c)
	if err != nil {
		return nil, err
	}
	found, err := locate(ctx, c, a.Name)
	listed, _ := swaps.Get(found.path)
	stats, _ := listed.(*modules.Map)
	return stats, err
}

func (a swapName) activate(ctx context.Context, c *modules.Call, flags ...string) (*modules.Map, error) {
	script := shell.Join(slices.Concat([]string{"swapon"}, flags, []string{plainTag(a.Name)})...)
	if err := c.Do(ctx, modules.Action{Name: "swapon", Script: script, Then: []modules.Probe{swapsProbe, locateProbe(a.Name)}}); err != nil {
		return nil, fmt.Errorf("Swap %s failed to activate: %w", a.Name, err)
	}
	stats, err := a.stats(ctx, c)
	if err == nil && stats == nil {
		err = fmt.Errorf("swapon succeeded, but /proc/swaps does not list %s", a.Name)
	}
	return stats, err
}

type swapArgs struct {
	swapName
	Persist bool `salt:"persist" default:"true" help:"Keep an entry in fstab. One that is there keeps its options."`
	configArgs
}

func swap(ctx context.Context, c *modules.Call, a swapArgs) (modules.Decision, error) {
	stats, err := a.stats(ctx, c, a.probes()...)
	var e edit
	if err == nil && a.Persist {
		e, err = a.set(ctx, c, newRequest("none", a.Name, "swap", nil).entry(0, 0), matchOn{"device", "fstype"}, true)
	}
	if err != nil {
		return modules.Decision{}, err
	}
	var p plan
	if stats != nil {
		p.say("Swap " + a.Name + " already active")
		p.persist(e)
		return p.decision(c)
	}
	p.add(step{predicted: "Swap " + a.Name + " is set to be activated", done: "Swap " + a.Name + " activated", do: func(ctx context.Context, c *modules.Call) (err error) {
		stats, err = a.activate(ctx, c)
		return err
	}})
	p.persist(e)
	decision, err := p.decision(c)
	act := decision.Act
	decision.Act = func(ctx context.Context) (modules.Outcome, error) {
		done, err := act(ctx)
		for key, figure := range stats.All() {
			done.Changes.Set(key, figure)
		}
		return done, err
	}
	return decision, err
}

type swaponArgs struct {
	swapName
	Priority *int `salt:"priority" help:"Areas of higher priority are used first."`
}

func registerSwapFunctions(r *modules.Registry) {
	lookup.Add(r, modules.Function[struct{}]{Name: "mount.swaps", Help: "Returns the swap areas that are in use."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			return readSwaps(ctx, c)
		})
	lookup.Add(r, modules.Function[swaponArgs]{Name: "mount.swapon", Help: "Starts to use a swap area. Returns its figures, and whether it is new."},
		func(ctx context.Context, c *modules.Call, a swaponArgs) (modules.Value, error) {
			stats, err := a.stats(ctx, c)
			if err != nil || stats != nil {
				return modules.MapOf("stats", stats, "new", false), err
			}
			var flags []string
			if a.Priority != nil {
				flags = []string{"-p", strconv.Itoa(*a.Priority)}
			}
			stats, err = a.activate(ctx, c, flags...)
			return modules.MapOf("stats", stats, "new", true), err
		})
	lookup.Add(r, modules.Function[swapName]{Name: "mount.swapoff", Help: "Stops using a swap area. Returns None if it was not in use."},
		func(ctx context.Context, c *modules.Call, a swapName) (modules.Value, error) {
			if stats, err := a.stats(ctx, c); err != nil || stats == nil {
				return nil, err
			}
			return true, c.Do(ctx, modules.Action{Name: "swapoff", Script: shell.Join("swapoff", plainTag(a.Name))})
		})
}
