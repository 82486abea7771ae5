package firewalld

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type permanence struct {
	Permanent bool `salt:"permanent" default:"true" help:"Work on the permanent settings, which take effect at a reload, and not on those in force."`
}

func (p permanence) words(zone string, option ...string) []string {
	return slices.Concat(client.If(p.Permanent, "--permanent"), client.If(zone != "", "--zone="+zone), option)
}

type zoneName struct {
	Zone string `salt:"zone" help:"The zone. The default is firewalld's."`
}

type inZone struct {
	zoneName
	permanence
}

type masquerading struct {
	Force bool `salt:"force_masquerade" help:"When adding, also turn masquerading on."`
}

func (m masquerading) calls(p permanence, zone, option string) [][]string {
	calls := [][]string{p.words(zone, option)}
	if m.Force && strings.HasPrefix(option, "--add-") {
		calls = append(calls, p.words(zone, "--add-masquerade"))
	}
	return calls
}

type itemArgs struct {
	zoneName
	Item string `salt:"port,required,alias=icmp,alias=interface,alias=source,alias=rule" help:"The port, type of ICMP, interface, source or rich rule."`
	permanence
	masquerading
}

type serviceInZone struct {
	Service string `salt:"service,required" help:"The service."`
	inZone
}

type serviceName struct {
	Service string `salt:"service,required" help:"The service."`
}

type serviceItemArgs struct {
	serviceName
	Item string `salt:"port,required,alias=protocol" help:"The port or protocol."`
}

type forwardArgs struct {
	zoneName
	Port     string `salt:"src,required" help:"The port."`
	ToPort   string `salt:"dest,required" help:"The port to forward to."`
	Protocol string `salt:"proto" default:"tcp" help:"The protocol."`
	Address  string `salt:"dstaddr" help:"The address to forward to."`
	permanence
	masquerading
}

type objectArgs struct {
	Name    string `salt:"name,required,alias=zone" help:"The zone or service."`
	Restart bool   `salt:"restart" default:"true" help:"Reload firewalld afterwards."`
}

func addQuery[A any](r *modules.Registry, name, help string, words func(A) []string, result func(string) modules.Value) {
	lookup.Add(r, modules.Function[A]{Name: "firewalld." + name, Help: help}, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		text, err := ask(ctx, c, words(a)...)
		return result(text), err
	})
}

func addCommand[A any](r *modules.Registry, name, help string, calls func(A) [][]string) {
	lookup.Add(r, modules.Function[A]{Name: "firewalld." + name, Help: help, Undo: undoSettings}, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		return run(ctx, c, calls(a)...)
	})
}

func asText(text string) modules.Value { return text }

func asWords(text string) modules.Value { return value.Strings(strings.Fields(text)) }

func asSections(text string) modules.Value {
	all := modules.MapOf()
	for _, s := range parseSections(text) {
		settings := modules.MapOf()
		for _, key := range s.keys {
			settings.Set(key, value.Strings(s.lines[key]))
		}
		all.Set(s.heading, settings)
	}
	return all
}

func registerQueries(r *modules.Registry) {
	addQuery(r, "version", "Returns firewalld's version.", func(struct{}) []string { return []string{"--version"} }, asText)
	addQuery(r, "default_zone", "Returns the default zone.", func(struct{}) []string { return []string{"--get-default-zone"} }, asText)
	addQuery(r, "list_zones", "Returns the settings of all zones.", func(p permanence) []string { return p.words("", "--list-all-zones") }, asSections)
	for name, what := range map[string]string{"get_zones": "zones", "get_services": "services", "get_icmp_types": "icmptypes"} {
		addQuery(r, name, "Returns the names of all "+what+".", func(p permanence) []string { return p.words("", "--get-"+what) }, asWords)
	}
	for _, what := range []string{"ports", "protocols"} {
		addQuery(r, "get_service_"+what, "Returns a service's "+what+".", func(a serviceName) []string {
			return []string{"--permanent", "--service=" + a.Service, "--get-" + what}
		}, asWords)
	}
	for _, q := range []struct {
		name, option, what string
		result             func(string) modules.Value
	}{
		{"list_all", "all", "settings", asSections}, {"list_services", "services", "services", asWords}, {"list_ports", "ports", "ports", asWords},
		{"list_icmp_block", "icmp-blocks", "blocked types of ICMP", asWords}, {"get_interfaces", "interfaces", "interfaces", asWords}, {"get_sources", "sources", "sources", asWords},
		{"get_rich_rules", "rich-rules", "rich rules", func(text string) modules.Value { return value.Strings(hostcmd.Lines(text)) }},
		{"list_port_fwd", "forward-ports", "forwarded ports", func(text string) modules.Value { return setting{key: "port_fwd"}.describe(strings.Fields(text)) }},
		{"get_masquerade", "all", "masquerading, as true or false", func(text string) modules.Value { return strings.Contains(text, "\n  masquerade: yes") }},
	} {
		addQuery(r, q.name, "Returns a zone's "+q.what+".", func(a inZone) []string { return a.words(a.Zone, "--list-"+q.option) }, q.result)
	}
}

func registerFunctions(r *modules.Registry) {
	registerQueries(r)
	addCommand(r, "reload_rules", "Puts the permanent settings in force.", func(struct{}) [][]string { return [][]string{{"--reload"}} })
	addCommand(r, "make_permanent", "Makes the settings in force permanent.", func(struct{}) [][]string { return [][]string{{"--runtime-to-permanent"}} })
	addCommand(r, "set_default_zone", "Sets the default zone.", func(a zoneName) [][]string { return [][]string{{"--set-default-zone=" + a.Zone}} })
	for _, name := range []string{"new_zone", "delete_zone", "new_service", "delete_service"} {
		option := "--" + strings.ReplaceAll(name, "_", "-")
		addCommand(r, name, "Runs firewall-cmd --permanent "+option+".", func(a objectArgs) [][]string {
			if a.Restart {
				return [][]string{{"--permanent", option + "=" + a.Name}, {"--reload"}}
			}
			return [][]string{{"--permanent", option + "=" + a.Name}}
		})
	}
	items := map[string]string{"block_icmp": "--add-icmp-block", "allow_icmp": "--remove-icmp-block", "change_interface": "--change-interface"}
	for _, verb := range []string{"add", "remove"} {
		for _, what := range []string{"port", "interface", "source", "rich_rule"} {
			items[verb+"_"+what] = "--" + verb + "-" + strings.ReplaceAll(what, "_", "-")
		}
		help := "Runs firewall-cmd --" + verb
		addCommand(r, verb+"_service", help+"-service on a zone.", func(a serviceInZone) [][]string {
			return [][]string{a.words(a.Zone, "--"+verb+"-service="+a.Service)}
		})
		addCommand(r, verb+"_masquerade", help+"-masquerade on a zone.", func(a inZone) [][]string { return [][]string{a.words(a.Zone, "--"+verb+"-masquerade")} })
		addCommand(r, verb+"_port_fwd", help+"-forward-port on a zone.", func(a forwardArgs) [][]string {
			return a.calls(a.permanence, a.Zone, "--"+verb+"-forward-port="+forwardText(a.Port, a.ToPort, a.Protocol, a.Address))
		})
		for _, what := range []string{"port", "protocol"} {
			addCommand(r, verb+"_service_"+what, help+"-"+what+" on a service.", func(a serviceItemArgs) [][]string {
				return [][]string{{"--permanent", "--service=" + a.Service, "--" + verb + "-" + what + "=" + a.Item}}
			})
		}
	}
	for name, option := range items {
		addCommand(r, name, "Runs firewall-cmd "+option+" on a zone.", func(a itemArgs) [][]string { return a.calls(a.permanence, a.Zone, option+"="+a.Item) })
	}
}
