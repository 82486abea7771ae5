package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

type pool struct{ Subnet, Gateway, IPRange string }

// network has Docker's fields, and Podman's where those have other names.
type network struct {
	object
	Driver                           string
	Internal, Attachable, EnableIPv6 bool
	Options, Labels                  map[string]string
	IPAM                             struct{ Config []pool }
	PodmanIPv6                       bool   `json:"ipv6_enabled"`
	PodmanPools                      []pool `json:"subnets"`
}

// pools is the argument ipam_pools.
type pools []pool

func (l *pools) DecodeArg(v modules.Value, _ modules.Origin) error {
	for _, item := range value.Listed(v) {
		settings, err := signature.Map(item)
		if err != nil {
			return err
		}
		var p pool
		for key, v := range settings.All() {
			field := map[string]*string{"subnet": &p.Subnet, "gateway": &p.Gateway, "iprange": &p.IPRange}[value.Str(key)]
			if field == nil {
				return fmt.Errorf("a pool takes subnet, gateway and iprange, not %v", key)
			}
			*field = value.Str(v)
		}
		*l = append(*l, p)
	}
	return nil
}

type networkOptions struct {
	Driver     string `salt:"driver" flag:"driver" help:"Its driver, such as bridge."`
	Options    pairs  `salt:"driver_opts,alias=driver_opt,alias=options" flag:"opt" help:"Options for the driver."`
	Labels     pairs  `salt:"labels" flag:"label" help:"Labels."`
	Internal   bool   `salt:"internal" flag:"internal" help:"Give it no way out."`
	Attachable bool   `salt:"attachable" flag:"attachable" help:"Let containers join a network of a swarm."`
	IPv6       bool   `salt:"enable_ipv6,alias=ipv6" flag:"ipv6" help:"Use IPv6 too."`
	IPAMDriver string `salt:"ipam_driver" flag:"ipam-driver" help:"What gives out the addresses of a new network."`
	IPAMOpts   pairs  `salt:"ipam_opts" flag:"ipam-opt" help:"Options for that."`
	Reserved   pairs  `salt:"aux_addresses" flag:"aux-address" help:"Addresses that a new network does not give out, by name."`
	Subnet     string `salt:"subnet" help:"Its addresses, such as 10.0.20.0/24."`
	Gateway    string `salt:"gateway" help:"Its gateway."`
	IPRange    string `salt:"iprange" help:"The part of subnet that containers get."`
	Pools      pools  `salt:"ipam_pools" help:"Several of subnet, gateway and iprange."`
	Duplicates bool   `salt:"check_duplicate" help:"Accepted; a name is never used twice."`
}

func (o networkOptions) pools() []pool {
	if own := (pool{o.Subnet, o.Gateway, o.IPRange}); own != (pool{}) {
		return append([]pool{own}, o.Pools...)
	}
	return o.Pools
}

func (o networkOptions) create(name string) string {
	words := append([]string{"network", "create"}, flagsOf(o)...)
	for _, p := range o.pools() {
		words = append(words, client.Options("--subnet", p.Subnet, "--gateway", p.Gateway, "--ip-range", p.IPRange)...)
	}
	return command(append(words, name)...)
}

// differences compares only what is asked for, since the engines fill in the rest.
func (o networkOptions) differences(n network) *modules.Map {
	found := modules.MapOf()
	note := func(key string, differs bool, before, after modules.Value) {
		if differs {
			found.Set(key, change(before, after))
		}
	}
	note("Driver", o.Driver != "" && o.Driver != n.Driver, n.Driver, o.Driver)
	note("Internal", o.Internal != n.Internal, n.Internal, o.Internal)
	note("Attachable", o.Attachable && !n.Attachable, false, true)
	note("EnableIPv6", o.IPv6 && !n.EnableIPv6 && !n.PodmanIPv6, false, true)
	compare := func(key string, wanted pairs, has map[string]string) {
		differing := modules.MapOf()
		for _, pair := range wanted {
			name, want, _ := strings.Cut(pair, "=")
			if now, isSet := has[name]; !isSet || now != want {
				differing.Set(name, change(value.OrNone(now), want))
				found.Set(key, differing)
			}
		}
	}
	compare("Options", o.Options, n.Options)
	compare("Labels", o.Labels, n.Labels)
	has := slices.Concat(n.IPAM.Config, n.PodmanPools)
	for _, want := range o.pools() {
		note("IPAM", !slices.ContainsFunc(has, func(p pool) bool {
			// Podman tells a range in another form.
			return p.Subnet == want.Subnet && (want.Gateway == "" || p.Gateway == want.Gateway) && (n.PodmanPools != nil || p.IPRange == want.IPRange)
		}), describePools(has), describePools(o.pools()))
	}
	return found
}

func describePools(all []pool) *modules.List {
	list := value.NewList()
	for _, p := range all {
		list.Append(modules.MapOf("Subnet", p.Subnet, "Gateway", value.OrNone(p.Gateway), "IPRange", value.OrNone(p.IPRange)))
	}
	return list
}

// members returns the containers in a network, stopped ones too.
func (e engine) members(ctx context.Context, n network) ([]container, error) {
	text, err := e.ask(ctx, "ps", "--all", "--no-trunc", "--quiet", "--filter", "network="+n.Name)
	if err != nil {
		return nil, err
	}
	return e.containers(ctx, hostcmd.Lines(text)...)
}

func (c container) name() string { return strings.TrimPrefix(c.Name, "/") }

// steps runs scripts one by one, and notes the change of each that succeeds.
type steps struct {
	engine
	outcome modules.Outcome
	err     error
}

// do sets a key of the changes to true, or with a container adds that to the key's list.
func (s *steps) do(ctx context.Context, failure, script, key, container string) {
	if s.err != nil {
		return
	}
	if _, s.err = s.run(ctx, failure, script); s.err != nil {
		return
	}
	if container == "" {
		s.outcome.Changes.Set(key, true)
	} else if list, found := s.outcome.Changes.Get(key); found {
		list.(*modules.List).Append(container)
	} else {
		s.outcome.Changes.Set(key, value.NewList(container))
	}
}

func (s *steps) remove(ctx context.Context, n network) (members []container) {
	members, s.err = s.members(ctx, n)
	for _, c := range members {
		s.do(ctx, "Failed to disconnect container '"+c.name()+"'", command("network", "disconnect", n.Name, c.ID), "disconnected", c.name())
	}
	s.do(ctx, "Failed to remove network", command("network", "rm", n.Name), "removed", "")
	return members
}

type networkArgs struct {
	named
	Containers items `salt:"containers" help:"Containers to connect to it."`
	Reconnect  bool  `salt:"reconnect" default:"true" help:"If it must be replaced and containers is not given, connect its containers again."`
	networkOptions
}

// replace gives up a container's fixed address only if the new network has no room for it.
func (a networkArgs) replace(ctx context.Context, s *steps, old network) {
	members := s.remove(ctx, old)
	s.do(ctx, "Failed to create network '"+a.Name+"'", a.create(a.Name), "recreated", "")
	for _, c := range members {
		if slices.Contains(a.Containers, c.name()) || (a.Containers == nil && a.Reconnect) {
			place := c.NetworkSettings.Networks[a.Name].attachment(a.Name)
			script := "(" + place.connect(c.ID) + ") || " + attachment{network: a.Name, aliases: place.aliases}.connect(c.ID)
			s.do(ctx, "Failed to reconnect container '"+c.name()+"'", script, "reconnected", c.name())
		}
	}
	if s.err == nil {
		s.outcome.Changes.Delete("removed")
		if a.Containers == nil && a.Reconnect {
			s.outcome.Changes.Delete("disconnected")
		}
	}
}

func networkPresent(ctx context.Context, e engine, a networkArgs) (modules.Decision, error) {
	var old network
	inspectErr := e.inspect(ctx, "network", a.Name, &old)
	listed, err := e.containers(ctx, a.Containers...)
	if err = cmp.Or(inspectErr, err); err != nil {
		return modules.Decision{}, err
	}
	done := decide.Outcome(modules.MapOf(), "Network '%s' already exists, and is configured as specified", a.Name)
	var outside []container
	for i, c := range listed {
		if _, inside := c.NetworkSettings.Networks[a.Name]; !c.exists() {
			done.Warnings = append(done.Warnings, "The following containers do not exist: "+a.Containers[i]+".")
		} else if !inside {
			outside = append(outside, c)
		}
	}
	predicted, differing := modules.Outcome{Comment: "Containers would be connected", Warnings: done.Warnings}, a.differences(old)
	switch {
	case !old.exists():
		predicted.Comment, done.Comment = "Network will be created", "Network '"+a.Name+"' created"
	case differing.Len() > 0:
		predicted.Comment, done.Comment = "Network would be recreated with new config", "Network '"+a.Name+"' was replaced with updated config"
		predicted.Changes = modules.MapOf(a.Name, differing)
	case outside == nil:
		return modules.Decision{Outcome: done}, nil
	}
	return modules.Decision{Outcome: predicted, Act: func(ctx context.Context) (modules.Outcome, error) {
		s := steps{engine: e, outcome: done}
		if !old.exists() {
			s.do(ctx, "Failed to create network '"+a.Name+"'", a.create(a.Name), "created", "")
		} else if differing.Len() > 0 {
			if a.replace(ctx, &s, old); s.outcome.Changes.Has("recreated") {
				s.outcome.Changes.Set(a.Name, differing)
			}
		}
		for _, c := range outside {
			s.do(ctx, "Failed to connect container '"+c.name()+"'", attachment{network: a.Name}.connect(c.ID), "connected", c.name())
		}
		return s.outcome, s.err
	}}, nil
}

func networkAbsent(ctx context.Context, e engine, a named) (modules.Decision, error) {
	var old network
	if err := e.inspect(ctx, "network", a.Name, &old); err != nil || !old.exists() {
		return modules.Decision{Outcome: decide.Outcome(nil, "Network '%s' already absent", a.Name)}, err
	}
	return modules.Decision{Outcome: decide.Outcome(nil, "Network '%s' will be removed", a.Name), Act: func(ctx context.Context) (modules.Outcome, error) {
		s := steps{engine: e, outcome: decide.Outcome(modules.MapOf(), "Removed network '%s'", a.Name)}
		s.remove(ctx, old)
		return s.outcome, s.err
	}}, nil
}

func registerNetworks(r *modules.Registry) {
	addState(r, "network.present", "Makes sure that a network exists. One with other settings is replaced.", networkPresent, nil)
	addState(r, "network.absent", "Makes sure that a network does not exist. Its containers are disconnected.", networkAbsent, nil)
}
