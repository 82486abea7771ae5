package selinux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

var portsProbe = modules.Probe{Name: "selinux.ports", Script: needSemanage + "semanage port -l -n"}

func registerPortRules(r *modules.Registry) {
	modules.AddState(r, modules.State[portArgs]{Name: "selinux.port_policy_present", Help: "Makes sure that a port has an SELinux type.", Decide: addPortRule})
	modules.AddState(r, modules.State[portArgs]{Name: "selinux.port_policy_absent", Help: "Makes sure that the policy has no rule for a port.", Decide: deletePortRule})
	addCommand(r, "selinux.port_add_policy", "Gives a port an SELinux type.", addPortRule)
	addCommand(r, "selinux.port_delete_policy", "Removes the rule for a port.", deletePortRule)
	lookup.Add(r, modules.Function[portArgs]{Name: "selinux.port_get_policy", Help: "Returns the rule that names a port, or None."},
		func(ctx context.Context, c *modules.Call, a portArgs) (modules.Value, error) {
			return a.find(ctx, c, a.Type)
		})
}

type portArgs struct {
	Name     string `salt:"name,required" help:"The protocol and port, such as tcp/8080 or udp/9000-9010."`
	Type     string `salt:"sel_type" help:"The type. It is required for a new rule."`
	Protocol string `salt:"protocol" help:"The protocol, if name does not give it."`
	Port     string `salt:"port" help:"The port or range, if name does not give it."`
	Range    string `salt:"sel_range" help:"The SELinux range of a new rule."`
}

var protocolAndPort = regexp.MustCompile(`^(tcp|udp|sctp|dccp)/(\d+(?:-\d+)?)$`)

func (a *portArgs) Validate() error {
	for _, text := range []string{a.Name, a.Protocol + "/" + a.Port} {
		if parts := protocolAndPort.FindStringSubmatch(text); parts != nil {
			a.Protocol, a.Port = parts[1], parts[2]
			return nil
		}
	}
	return fmt.Errorf("expected a name such as tcp/8080, or a protocol and a port, not '%s'", a.Name)
}

// find describes the rule of a type, or of any for "", that names the port itself. Without one, it returns nil.
func (a portArgs) find(ctx context.Context, c *modules.Call, kind string) (modules.Value, error) {
	text, err := hostcmd.Ask(ctx, c, portsProbe)
	for line := range strings.Lines(text) {
		f := strings.Fields(strings.ReplaceAll(line, ",", " "))
		if len(f) > 2 && cmp.Or(kind, f[0]) == f[0] && f[1] == a.Protocol && slices.Contains(f[2:], a.Port) {
			return modules.MapOf("sel_type", f[0], "protocol", f[1], "port", strings.Join(f[2:], ", ")), err
		}
	}
	return nil, err
}

// change is the decision to run semanage, and then to report the rule.
func (a portArgs) change(c *modules.Call, old modules.Value, verb string, words ...string) (modules.Decision, error) {
	return modules.Decision{Outcome: decide.Outcome(nil, "SELinux policy for %s/%s is set to be %s", a.Protocol, a.Port, verb), Act: func(ctx context.Context) (modules.Outcome, error) {
		if err := semanage(c, slices.Concat([]string{"port", "--proto=" + a.Protocol}, words, []string{a.Port})...)(ctx); err != nil {
			return modules.Outcome{}, err
		}
		now, err := a.find(ctx, c, a.Type)
		return decide.Outcome(modules.MapOf("old", old, "new", now), "SELinux policy for %s/%s was %s", a.Protocol, a.Port, verb), err
	}}, nil
}

func addPortRule(ctx context.Context, c *modules.Call, a portArgs) (modules.Decision, error) {
	if a.Type == "" {
		return modules.Decision{}, errors.New("sel_type is required")
	}
	if rule, err := a.find(ctx, c, a.Type); err != nil || rule != nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "SELinux policy for %s/%s already present with type %s", a.Protocol, a.Port, a.Type)}, err
	}
	other, err := a.find(ctx, c, "")
	if err != nil {
		return modules.Decision{}, err
	}
	words := append(option("--range", a.Range), "--type="+a.Type)
	if other != nil {
		return a.change(c, other, "changed", append(words, "--modify")...)
	}
	return a.change(c, nil, "added", append(words, "--add")...)
}

func deletePortRule(ctx context.Context, c *modules.Call, a portArgs) (modules.Decision, error) {
	rule, err := a.find(ctx, c, a.Type)
	if err != nil || rule == nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "SELinux policy for %s/%s already absent", a.Protocol, a.Port)}, err
	}
	return a.change(c, rule, "removed", "--delete")
}
