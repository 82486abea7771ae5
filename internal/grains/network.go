package grains

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// InterfacesScript prints what ParseInterfaces reads.
var InterfacesScript = interfacesFunction.String() + "interfaces"

// Interface is a network interface. Its Name is empty if the host could not tell.
type Interface struct {
	Name, Parent, Hardware string
	Up                     bool
	Addresses              []Address
}

// Address is an address of an Interface.
type Address struct {
	netip.Prefix
	Broadcast, Scope, Label string
	Secondary               bool
}

// ParseInterfaces reads the output of InterfacesScript.
func ParseInterfaces(stdout string) []Interface {
	var all []Interface
	for line := range strings.Lines(stdout) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		if len(words) > 2 && strings.HasSuffix(words[0], ":") && strings.HasPrefix(words[2], "<") {
			name, parent, _ := strings.Cut(strings.TrimSuffix(words[1], ":"), "@")
			flags := strings.Split(strings.Trim(words[2], "<>"), ",")
			all = append(all, Interface{Name: name, Parent: parent, Up: slices.Contains(flags, "UP")})
			continue
		}
		if len(all) == 0 {
			all = append(all, Interface{Up: true})
		}
		current := &all[len(all)-1]
		if strings.HasPrefix(words[0], "link/") {
			current.Hardware = words[1]
		} else if address, ok := parseAddress(words); ok {
			current.Addresses = append(current.Addresses, address)
		}
	}
	return all
}

func parseAddress(words []string) (Address, bool) {
	prefix, err := netip.ParsePrefix(words[1])
	if err != nil {
		single, _ := netip.ParseAddr(words[1])
		prefix = netip.PrefixFrom(single, single.BitLen())
	}
	return Address{
		Prefix: prefix, Broadcast: wordAfter(words, "brd"), Scope: wordAfter(words, "scope"),
		Label: words[len(words)-1], Secondary: slices.Contains(words, "secondary"),
	}, strings.HasPrefix(words[0], "inet") && prefix.IsValid()
}

func wordAfter(words []string, word string) string {
	if i := slices.Index(words, word); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

// SortedAddresses returns the distinct addresses that keep accepts, in numeric order.
func SortedAddresses(interfaces []Interface, keep func(Interface, Address) bool) *value.List {
	var found []netip.Addr
	for _, face := range interfaces {
		for _, address := range face.Addresses {
			if keep(face, address) {
				found = append(found, address.Addr())
			}
		}
	}
	slices.SortFunc(found, netip.Addr.Compare)
	list := value.NewList()
	for _, address := range slices.Compact(found) {
		list.Append(address.String())
	}
	return list
}

func addNetwork(g *value.Map, s sections) {
	interfaces := ParseInterfaces(s["interfaces"])
	g.Set("ipv4", SortedAddresses(interfaces, func(_ Interface, a Address) bool { return a.Addr().Is4() }))
	g.Set("ipv6", SortedAddresses(interfaces, func(_ Interface, a Address) bool { return a.Addr().Is6() }))
	both, four, six, hardware := value.NewMap(), value.NewMap(), value.NewMap(), value.NewMap()
	for _, face := range interfaces {
		if face.Name == "" {
			continue
		}
		var addresses []string
		for _, address := range face.Addresses {
			addresses = append(addresses, address.Addr().String())
		}
		v4, v6 := byVersion(addresses)
		both.Set(face.Name, value.Strings(addresses))
		four.Set(face.Name, v4)
		six.Set(face.Name, v6)
		if face.Hardware != "" {
			hardware.Set(face.Name, face.Hardware)
		}
	}
	g.Set("ip_interfaces", both)
	g.Set("ip4_interfaces", four)
	g.Set("ip6_interfaces", six)
	g.Set("hwaddr_interfaces", hardware)
	gateway4, gateway6 := gateway(s["routes"]), gateway(s["routes6"])
	g.Set("ip4_gw", gateway4)
	g.Set("ip6_gw", gateway6)
	g.Set("ip_gw", value.Truth(gateway4) || value.Truth(gateway6))
	g.Set("dns", parseResolver(s["resolver"]))
}

// gateway returns the address of the default route, or else whether there is one. BusyBox's ip lists the other routes too.
func gateway(routes string) value.Value {
	_, defaults, found := strings.Cut("\n"+routes, "\ndefault")
	for i, line := range strings.Split(defaults, "\n") {
		words := strings.Fields(line)
		isDefault := i == 0 || slices.Contains(words, "default") || slices.Contains(words, "nexthop")
		if address := wordAfter(words, "via"); isDefault && address != "" {
			return address
		}
	}
	return found
}

func byVersion(addresses []string) (four, six *value.List) {
	four, six = value.NewList(), value.NewList()
	for _, address := range addresses {
		if strings.Contains(address, ":") {
			six.Append(address)
		} else {
			four.Append(address)
		}
	}
	return four, six
}

// entries returns the lines of a file such as /etc/hosts that have two words or more.
func entries(text string) [][]string {
	var all [][]string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 {
			all = append(all, words)
		}
	}
	return all
}

func parseResolver(text string) *value.Map {
	settings := map[string][]string{}
	for _, words := range entries(text) {
		settings[words[0]] = append(settings[words[0]], words[1:]...)
	}
	four, six := byVersion(settings["nameserver"])
	return value.MapOf(
		"nameservers", value.Strings(settings["nameserver"]), "ip4_nameservers", four, "ip6_nameservers", six,
		"sortlist", value.Strings(settings["sortlist"]), "domain", strings.Join(settings["domain"], " "),
		"search", value.Strings(settings["search"]), "options", value.Strings(settings["options"]),
	)
}

// addNames finds the full name as the resolver would, from /etc/hosts alone.
func addNames(g *value.Map, hosts, node string) {
	fqdn := node
	var addresses []string
	for _, words := range entries(hosts) {
		if !slices.ContainsFunc(words[1:], func(name string) bool { return strings.EqualFold(name, node) }) {
			continue
		}
		if !strings.Contains(fqdn, ".") && strings.Contains(words[1], ".") && !strings.HasPrefix(words[1], "localhost") {
			fqdn = words[1]
		}
		if !slices.Contains(addresses, words[0]) {
			addresses = append(addresses, words[0])
		}
	}
	host, domain, _ := strings.Cut(fqdn, ".")
	four, six := byVersion(addresses)
	g.Set("localhost", node)
	g.Set("fqdn", fqdn)
	g.Set("host", host)
	g.Set("domain", domain)
	g.Set("fqdn_ip4", four)
	g.Set("fqdn_ip6", six)
}
