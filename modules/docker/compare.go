package docker

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// endpoint is a container's place in a network, as inspect has it.
type endpoint struct {
	Aliases, Links               []string
	IPAddress, GlobalIPv6Address string
	IPAMConfig                   struct{ IPv4Address, IPv6Address string }
}

// suits reports whether the endpoint is as asked for. Podman tells an address only while the container runs.
func (e endpoint) suits(a attachment) bool {
	has := func(want, fixed, current string) bool {
		return want == fixed || (want != "" && fixed == "" && cmp.Or(current, want) == want)
	}
	return has(a.ipv4, e.IPAMConfig.IPv4Address, e.IPAddress) && has(a.ipv6, e.IPAMConfig.IPv6Address, e.GlobalIPv6Address) &&
		!slices.ContainsFunc(a.aliases, func(alias string) bool { return !slices.Contains(e.Aliases, alias) })
}

func (e endpoint) attachment(network string) attachment {
	return attachment{network, e.IPAMConfig.IPv4Address, e.IPAMConfig.IPv6Address, e.Aliases, e.Links}
}

func (a attachment) describe() *modules.Map {
	return modules.MapOf("Aliases", value.Strings(a.aliases), "IPv4Address", value.OrNone(a.ipv4), "IPv6Address", value.OrNone(a.ipv6))
}

func (a attachment) connect(container string) string {
	return command(slices.Concat([]string{"network", "connect"}, a.flags("--alias"), []string{a.network, container})...)
}

// reconnect returns the script that puts a container in exactly these networks, and its changes. It joins before it leaves.
func (c container) reconnect(wanted attachments) (script string, changes *modules.Map) {
	changes = modules.MapOf()
	for _, a := range wanted {
		has, found := c.NetworkSettings.Networks[a.network]
		if !found {
			script += a.connect(c.ID)
			changes.Set(a.network, change(nil, a.describe()))
		} else if !has.suits(a) {
			script += command("network", "disconnect", a.network, c.ID) + a.connect(c.ID)
			changes.Set(a.network, change(has.attachment(a.network).describe(), a.describe()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.NetworkSettings.Networks)) {
		if len(wanted) > 0 && !slices.ContainsFunc(wanted, func(a attachment) bool { return a.network == name }) {
			script += command("network", "disconnect", name, c.ID)
			changes.Set(name, change(c.NetworkSettings.Networks[name].attachment(name).describe(), nil))
		}
	}
	return script, changes
}

// incidental settings differ between two containers that were asked for alike: by their IDs, by the client that made them, or by having run.
var incidental = []string{"AttachStdin", "AttachStdout", "AttachStderr", "StdinOnce", "ConsoleSize", "Image", "CreateCommand", "Annotations", "ContainerIDFile"}

// setting returns one of a container's settings in a form that compares.
func (c container) setting(section, key string) modules.Value {
	v, _ := value.Traverse(c.data, section+":"+key, ":")
	switch v := value.Clone(v).(type) {
	case *modules.Map:
		v.Delete(digestLabel)
		if key == "LogConfig" {
			v.Delete("Path")
		}
		if name, _ := v.Get("Name"); key == "RestartPolicy" && (name == "" || name == "no") {
			return nil
		}
		return v
	case *modules.List:
		if key != "Cmd" && key != "Entrypoint" && key != "Dns" {
			slices.SortFunc(v.Items, func(a, b modules.Value) int { return strings.Compare(value.Repr(a), value.Repr(b)) })
		}
		return v
	case string:
		if (key == "Hostname" && strings.HasPrefix(c.ID, v)) || (key == "NetworkMode" && (v == "default" || v == "bridge")) {
			return nil
		}
	case int:
		if key == "MemorySwappiness" && v < 0 {
			return nil
		}
	}
	return v
}

// startDefaults are the entries that Podman adds to a setting when it starts a container, which a trial container therefore lacks.
var startDefaults = map[string][]string{"Env": {"HOME", "HOSTNAME"}, "Ulimits": {"RLIMIT_NOFILE", "RLIMIT_NPROC"}}

// entryName names a variable or a limit.
func entryName(entry modules.Value) string {
	if name, isLimit := value.Traverse(entry, "Name", ":"); isLimit {
		return value.Str(name)
	}
	return keyOf(value.Str(entry))
}

// withoutStartDefaults drops those of them that are not asked for.
func withoutStartDefaults(key string, has, wanted modules.Value) modules.Value {
	entries, isList := has.(*modules.List)
	if !isList || startDefaults[key] == nil {
		return has
	}
	return value.NewList(slices.DeleteFunc(slices.Clone(entries.Items), func(entry modules.Value) bool {
		name := entryName(entry)
		return slices.Contains(startDefaults[key], name) && !slices.ContainsFunc(value.Listed(wanted), func(other modules.Value) bool { return entryName(other) == name })
	})...)
}

// differences compares two containers, in the form of Salt's changes. Networks that are listed are compared by reconnect.
func differences(old, fresh container, listsNetworks bool) *modules.Map {
	all := modules.MapOf()
	for _, section := range []string{"Config", "HostConfig"} {
		found := modules.MapOf()
		for _, c := range []container{old, fresh} {
			v, _ := c.data.Get(section)
			settings, _ := v.(*modules.Map)
			for name := range settings.All() {
				key := value.Str(name)
				before, after := old.setting(section, key), fresh.setting(section, key)
				before = withoutStartDefaults(key, before, after)
				ignored := slices.Contains(incidental, key) || (listsNetworks && key == "NetworkMode")
				if !ignored && (value.Truth(before) || value.Truth(after)) && !value.Equal(before, after) {
					found.Set(key, change(before, after))
					all.Set(section, found)
				}
			}
		}
	}
	return all
}
