package firewalld

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

// setting is a list that a zone or service has, by its names in changes, in a listing and in an option.
type setting struct {
	key, listed, option string
	wanted              []string
	prune               bool
}

// lacking returns the items that are not among others.
func (s setting) lacking(items, others []string) []string {
	key := func(item string) string { return item }
	switch s.key {
	case "rich_rules":
		key = richRuleKey
	case "sources":
		key = strings.ToLower // a MAC address is listed in capitals
	}
	known := map[string]bool{}
	for _, other := range others {
		known[key(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return known[key(item)] })
}

func (s setting) describe(items []string) *modules.List {
	list := value.Strings(items)
	if s.key == "port_fwd" {
		for i, item := range items {
			list.Items[i] = describeForward(item)
		}
	}
	return list
}

// work is the calls of firewall-cmd that are needed, and the changes that they make.
type work struct {
	calls   [][]string
	changes *modules.Map
}

func (w *work) note(key string, before, after modules.Value, calls ...[]string) {
	w.changes.Set(key, modules.MapOf("old", before, "new", after))
	w.calls = append(w.calls, calls...)
}

// compare adds what brings a list to what is wanted. It removes first, since firewalld merges a new port into a range that has it.
func (w *work) compare(s setting, has section, owner string) {
	before := has.items(s.listed)
	missing, after := s.lacking(s.wanted, before), s.wanted
	var calls [][]string
	if s.prune {
		for _, item := range s.lacking(before, s.wanted) {
			calls = append(calls, []string{"--permanent", owner, "--remove-" + s.option + "=" + item})
		}
	} else {
		if s.key == "ports" {
			missing = slices.DeleteFunc(missing, func(port string) bool { return inRange(port, before) })
		}
		after = slices.Concat(before, missing)
	}
	for _, item := range missing {
		// An interface may be in another zone.
		calls = append(calls, []string{"--permanent", owner, cmp.Or(map[string]string{"interface": "--change-"}[s.option], "--add-") + s.option + "=" + item})
	}
	if calls != nil {
		w.note(s.key, s.describe(before), s.describe(after), calls...)
	}
}

// inRange reports whether a port or range, such as 80/tcp, lies within one of the others.
func inRange(port string, others []string) bool {
	parse := func(text string) (low, high int, protocol string) {
		numbers, protocol, _ := strings.Cut(text, "/")
		if n, _ := fmt.Sscanf(numbers, "%d-%d", &low, &high); n == 1 {
			high = low
		}
		return low, high, protocol
	}
	low, high, protocol := parse(port)
	return low > 0 && slices.ContainsFunc(others, func(other string) bool {
		from, to, otherProtocol := parse(other)
		return protocol == otherProtocol && from <= low && high <= to
	})
}

// decideWork returns a decision for what survey finds. After a failure it surveys again, to report what did change.
func decideWork(ctx context.Context, c *modules.Call, name string, survey func(context.Context) (work, error)) (modules.Decision, error) {
	w, err := survey(ctx)
	if err != nil || w.calls == nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "'%s' is already in the desired state.", name)}, err
	}
	return modules.Decision{Outcome: decide.Outcome(w.changes, "Configuration for '%s' will change.", name), Keeps: allSettings, Act: func(ctx context.Context) (modules.Outcome, error) {
		_, err := run(ctx, c, append(w.calls, []string{"--reload"})...)
		if _, failed := errors.AsType[*modules.FailedError](err); !failed {
			return decide.Outcome(w.changes, "'%s' was configured.", name), err
		}
		left, surveyErr := survey(ctx)
		if surveyErr != nil {
			return modules.Outcome{}, errors.Join(err, surveyErr)
		}
		made := modules.MapOf()
		for key, change := range w.changes.All() {
			before, _ := value.Traverse(change, "old", ":")
			if still, pending := left.changes.Get(key); !pending {
				made.Set(key, change)
			} else if now, _ := value.Traverse(still, "old", ":"); !value.Equal(before, now) {
				made.Set(key, modules.MapOf("old", before, "new", now))
			}
		}
		return modules.Outcome{Changes: made}, fmt.Errorf("%w\nAny changes are permanent, but firewalld has not been reloaded", err)
	}}, nil
}

type zoneArgs struct {
	Name            string   `salt:"name,required" help:"The zone."`
	BlockICMP       []string `salt:"block_icmp" help:"Types of ICMP to block."`
	PruneBlockICMP  bool     `salt:"prune_block_icmp" help:"Block no others."`
	Default         bool     `salt:"default" help:"Make it the default zone."`
	Masquerade      bool     `salt:"masquerade" help:"Whether it masquerades. As in Salt, leaving this out turns it off."`
	Ports           []string `salt:"ports" help:"Ports to open, such as 443/tcp."`
	PrunePorts      bool     `salt:"prune_ports" help:"Close all other ports."`
	Forwards        []string `salt:"port_fwd" help:"Ports to forward, each as port:to_port:protocol, with an optional :address."`
	PruneForwards   bool     `salt:"prune_port_fwd" help:"Forward no others."`
	Services        []string `salt:"services" help:"Services to allow."`
	PruneServices   bool     `salt:"prune_services" help:"Allow no others, not even ssh."`
	Interfaces      []string `salt:"interfaces" help:"Interfaces to move to the zone."`
	PruneInterfaces bool     `salt:"prune_interfaces" help:"Take all others out."`
	Sources         []string `salt:"sources" help:"Addresses or networks that belong to the zone."`
	PruneSources    bool     `salt:"prune_sources" help:"Take all others out."`
	RichRules       []string `salt:"rich_rules" help:"Rules in firewalld's rich language."`
	PruneRichRules  bool     `salt:"prune_rich_rules" help:"Remove all others."`
}

func (a zoneArgs) Validate() error {
	for _, forward := range a.Forwards {
		if strings.Count(forward, ":") < 2 {
			return fmt.Errorf("port_fwd takes port:to_port:protocol, with an optional :address, not %.80q", forward)
		}
	}
	items := slices.Concat(a.BlockICMP, a.Ports, a.Forwards, a.Services, a.Interfaces, a.Sources)
	return errors.Join(hostcmd.Word("the zone", a.Name), decide.OneLine("the lists", strings.Join(items, ","), " "), decide.OneLine("rich_rules", strings.Join(a.RichRules, ""), ""))
}

func (a zoneArgs) settings() []setting {
	forwards := make([]string, len(a.Forwards))
	for i, forward := range a.Forwards {
		parts := append(strings.SplitN(forward, ":", 4), "")
		forwards[i] = forwardText(parts[0], parts[1], parts[2], parts[3])
	}
	return []setting{
		{"icmp_types", "icmp-blocks", "icmp-block", a.BlockICMP, a.PruneBlockICMP}, {"ports", "ports", "port", a.Ports, a.PrunePorts},
		{"port_fwd", "forward-ports", "forward-port", forwards, a.PruneForwards}, {"services", "services", "service", a.Services, a.PruneServices},
		{"interfaces", "interfaces", "interface", a.Interfaces, a.PruneInterfaces}, {"sources", "sources", "source", a.Sources, a.PruneSources},
		{"rich_rules", "rich rules", "rich-rule", a.RichRules, a.PruneRichRules},
	}
}

// survey asks the same for every zone, so that the slow firewall-cmd runs once for all states.
func (a zoneArgs) survey(ctx context.Context, c *modules.Call) (work, error) {
	probes := []modules.Probe{question("--permanent", "--list-all-zones")}
	if a.Default {
		probes = append(probes, question("--get-default-zone"))
	}
	answers, err := c.Host.Look(ctx, probes...)
	if err != nil {
		return work{}, err
	}
	text, err := textOf(answers[0])
	if err != nil {
		return work{}, err
	}
	var zone section
	var names []string
	for _, s := range parseSections(text) {
		if names = append(names, s.name()); s.name() == a.Name {
			zone = s
		}
	}
	w, owner := work{changes: modules.MapOf()}, "--zone="+a.Name
	if zone.heading == "" {
		w.note(a.Name, value.Strings(names), a.Name, []string{"--permanent", "--new-zone=" + a.Name})
	}
	if masquerades := slices.Contains(zone.items("masquerade"), "yes"); a.Masquerade && !masquerades {
		w.note("masquerade", "", "Masquerading successfully set.", []string{"--permanent", owner, "--add-masquerade"})
	} else if masquerades && !a.Masquerade {
		w.note("masquerade", "", "Masquerading successfully disabled.", []string{"--permanent", owner, "--remove-masquerade"})
	}
	for _, s := range a.settings() {
		w.compare(s, zone, owner)
	}
	if a.Default {
		// This takes effect at once, so the zone must first be in force with all that it allows.
		if text, err = textOf(answers[1]); text != a.Name {
			w.note("default", text, a.Name, []string{"--reload"}, []string{"--set-default-zone=" + a.Name})
		}
	}
	return w, err
}

func zonePresent(ctx context.Context, c *modules.Call, a zoneArgs) (modules.Decision, error) {
	return decideWork(ctx, c, a.Name, func(ctx context.Context) (work, error) { return a.survey(ctx, c) })
}

type serviceArgs struct {
	Name      string   `salt:"name,required" help:"The service."`
	Ports     []string `salt:"ports" help:"Its ports, such as 8080/tcp."`
	Protocols []string `salt:"protocols" help:"Its protocols, such as igmp."`
}

func (a serviceArgs) Validate() error {
	return errors.Join(hostcmd.Word("the service", a.Name), decide.OneLine("the lists", strings.Join(slices.Concat(a.Ports, a.Protocols), ","), " "))
}

func servicePresent(ctx context.Context, c *modules.Call, a serviceArgs) (modules.Decision, error) {
	return decideWork(ctx, c, a.Name, func(ctx context.Context) (work, error) {
		out, err := c.Look(ctx, question("--permanent", "--info-service="+a.Name))
		if err != nil {
			return work{}, err
		}
		w, text := work{changes: modules.MapOf()}, ""
		if out.Status != invalidService {
			text, err = textOf(out)
		} else if w.calls = [][]string{{"--permanent", "--new-service=" + a.Name}}; len(a.Ports)+len(a.Protocols) == 0 {
			w.note(a.Name, nil, a.Name)
		}
		service := append(parseSections(text), section{})[0]
		w.compare(setting{"ports", "ports", "port", a.Ports, true}, service, "--service="+a.Name)
		w.compare(setting{"protocols", "protocols", "protocol", a.Protocols, true}, service, "--service="+a.Name)
		return w, err
	})
}
