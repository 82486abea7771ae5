// Package network reads a host's interfaces and addresses.
package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/grains"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the network functions.
func Register(r *modules.Registry) {
	add(r, "interfaces", "Describe all interfaces.", describeAll)
	add(r, "interface", "Describe the IPv4 addresses of an interface.", one(func(face grains.Interface) value.Value {
		return lookup.Key{Default: ""}.Or(describe(face).Get("inet"))
	}))
	add(r, "interface_ip", "Return the first IPv4 address of an interface.", one(func(face grains.Interface) value.Value {
		return lookup.Key{Default: ""}.Or(value.Traverse(describe(face), "inet:0:address", ":"))
	}))
	add(r, "hw_addr", "Return the hardware address of an interface.", one(func(face grains.Interface) value.Value { return face.Hardware }), "network.hwaddr")
	add(r, "ip_addrs", "List the IPv4 addresses.", addresses(netip.Addr.Is4), "network.ipaddrs")
	add(r, "ip_addrs6", "List the IPv6 addresses.", addresses(netip.Addr.Is6), "network.ipaddrs6")
	add(r, "subnets", "List the IPv4 networks that the host is in.", subnets(netip.Addr.Is4))
	add(r, "subnets6", "List the IPv6 networks that the host is in.", subnets(netip.Addr.Is6))
	add(r, "in_subnet", "Tell whether the host has an address in a network. Loopback addresses do not count.", func(all []grains.Interface, args cidrArgs) (value.Value, error) {
		return grains.SortedAddresses(all, func(_ grains.Interface, a grains.Address) bool {
			return !a.Addr().IsLoopback() && args.Networks.contain(a.Addr())
		}).Len() > 0, nil
	})
	lookup.Add(r, modules.Function[memberArgs]{Name: "network.ip_in_subnet", Help: "Tell whether an address is in a network."},
		func(_ context.Context, _ *modules.Call, args memberArgs) (value.Value, error) {
			address, err := netip.ParseAddr(args.Address)
			return args.Networks.contain(address), err
		})
	lookup.AddPure(r, modules.Function[maskArgs]{Name: "network.calc_net", Help: "Return the network that an address is in."}, calcNet)
	for name, grain := range map[string]string{"network.get_hostname": "nodename", "network.get_fqdn": "fqdn"} {
		lookup.Add(r, modules.Function[struct{}]{Name: name, Help: "Return the grain " + grain + "."},
			func(ctx context.Context, c *modules.Call, _ struct{}) (value.Value, error) {
				v, _, err := c.Facts.Grain(ctx, grain)
				return v, err
			})
	}
}

func add[A any](r *modules.Registry, name, help string, answer func([]grains.Interface, A) (value.Value, error), aliases ...string) {
	lookup.Add(r, modules.Function[A]{Name: "network." + name, Aliases: aliases, Help: help}, func(ctx context.Context, c *modules.Call, args A) (value.Value, error) {
		out, err := c.Look(ctx, modules.Probe{Name: "network.interfaces", Script: grains.InterfacesScript})
		if err == nil {
			err = out.Err()
		}
		if err != nil {
			return nil, err
		}
		return answer(grains.ParseInterfaces(out.Stdout), args)
	})
}

// networks is an argument: one network in CIDR form, or a list of them.
type networks []netip.Prefix

func (n *networks) DecodeArg(v value.Value, _ value.Origin) error {
	for _, item := range value.Listed(v) {
		text := value.Str(item)
		if address, err := netip.ParseAddr(text); err == nil {
			text = fmt.Sprintf("%s/%d", address, address.BitLen())
		}
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return fmt.Errorf("expected a network such as 10.0.0.0/8, not '%s'", text)
		}
		*n = append(*n, network)
	}
	return nil
}

func (n networks) contain(address netip.Addr) bool {
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(address) })
}

// anyNetworks is networks as a filter. Templates pass an empty text for none, which is what pillar.get gives for a missing key.
type anyNetworks struct{ only networks }

func (n *anyNetworks) DecodeArg(v value.Value, at value.Origin) error {
	if !value.Truth(v) {
		return nil
	}
	return n.only.DecodeArg(v, at)
}

func (n anyNetworks) contain(address netip.Addr) bool {
	return n.only == nil || n.only.contain(address)
}

type cidrArgs struct {
	Networks networks `salt:"cidr,required" help:"A network such as 10.0.0.0/8."`
}

type memberArgs struct {
	Address string `salt:"ip_addr,required" help:"An address."`
	cidrArgs
}

type maskArgs struct {
	Address string `salt:"ip_addr,required" help:"An address, with /BITS unless netmask is given."`
	Mask    string `salt:"netmask" help:"A number of bits, or a mask such as 255.255.0.0."`
}

func calcNet(args maskArgs) (value.Value, error) {
	address, mask, _ := strings.Cut(args.Address, "/")
	mask = cmp.Or(args.Mask, mask)
	if dotted, err := netip.ParseAddr(mask); err == nil {
		if ones, bits := net.IPMask(dotted.AsSlice()).Size(); bits > 0 {
			mask = fmt.Sprint(ones)
		}
	}
	var parsed networks
	if err := parsed.DecodeArg(strings.TrimSuffix(address+"/"+mask, "/"), value.Origin{}); err != nil {
		return nil, err
	}
	return parsed[0].Masked().String(), nil
}

type addressArgs struct {
	Interfaces []string    `salt:"interface" help:"Only those of these interfaces, which may be globs."`
	Loopback   bool        `salt:"include_loopback" help:"Include loopback addresses."`
	Networks   anyNetworks `salt:"cidr" help:"Only those in this network."`
	Type       string      `salt:"type" help:"Only those that are public, or private."`
}

func (a *addressArgs) Validate() error {
	if a.Type != "" && a.Type != "public" && a.Type != "private" {
		return fmt.Errorf("type must be public or private, not '%s'", a.Type)
	}
	return nil
}

// needNames refuses a question about interfaces that the host could not name.
func needNames(all []grains.Interface) error {
	if len(all) > 0 && all[0].Name == "" {
		return errors.New("the host has no ip command to name its interfaces; install iproute2")
	}
	return nil
}

func selected(all []grains.Interface, patterns []string) ([]grains.Interface, error) {
	if len(patterns) == 0 {
		return all, nil
	}
	if err := needNames(all); err != nil {
		return nil, err
	}
	patterns = strings.Split(strings.ReplaceAll(strings.Join(patterns, ","), " ", ""), ",")
	return slices.DeleteFunc(all, func(face grains.Interface) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, face.Name) })
	}), nil
}

func addresses(ofVersion func(netip.Addr) bool) func([]grains.Interface, addressArgs) (value.Value, error) {
	return func(all []grains.Interface, args addressArgs) (value.Value, error) {
		all, err := selected(all, args.Interfaces)
		return grains.SortedAddresses(all, func(_ grains.Interface, a grains.Address) bool {
			ip := a.Addr()
			private := ip.IsPrivate() || !ip.IsGlobalUnicast()
			return ofVersion(ip) && (args.Loopback || !ip.IsLoopback()) && args.Networks.contain(ip) &&
				(args.Type == "" || private == (args.Type == "private"))
		}), err
	}
}

type subnetArgs struct {
	Interfaces []string `salt:"interfaces" help:"Only those of these interfaces."`
}

func subnets(ofVersion func(netip.Addr) bool) func([]grains.Interface, subnetArgs) (value.Value, error) {
	return func(all []grains.Interface, args subnetArgs) (value.Value, error) {
		all, err := selected(all, args.Interfaces)
		var found []netip.Prefix
		for _, face := range all {
			for _, a := range face.Addresses {
				if ofVersion(a.Addr()) && !a.Addr().IsLoopback() {
					found = append(found, a.Masked())
				}
			}
		}
		slices.SortFunc(found, netip.Prefix.Compare)
		list := value.NewList()
		for _, network := range slices.Compact(found) {
			list.Append(network.String())
		}
		return list, err
	}
}

type interfaceArgs struct {
	Name string `salt:"iface,required" help:"The interface."`
}

func one(answer func(grains.Interface) value.Value) func([]grains.Interface, interfaceArgs) (value.Value, error) {
	return func(all []grains.Interface, args interfaceArgs) (value.Value, error) {
		var names []string
		for _, face := range all {
			if face.Name == args.Name {
				return answer(face), nil
			}
			names = append(names, face.Name)
		}
		if err := needNames(all); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("Interface '%s' not in available interfaces: %s", args.Name, strings.Join(names, ", "))
	}
}

func describeAll(all []grains.Interface, _ struct{}) (value.Value, error) {
	described := value.NewMap()
	for _, face := range all {
		described.Set(face.Name, describe(face))
	}
	return described, needNames(all)
}

func describe(face grains.Interface) *value.Map {
	described := value.MapOf("up", face.Up)
	if face.Parent != "" {
		described.Set("parent", face.Parent)
	}
	if face.Hardware != "" {
		described.Set("hwaddr", face.Hardware)
	}
	for _, a := range face.Addresses {
		group, entry := "inet6", value.MapOf("address", a.Addr().String(), "prefixlen", fmt.Sprint(a.Bits()), "scope", a.Scope)
		if a.Addr().Is4() {
			group = "inet"
			entry = value.MapOf("address", a.Addr().String(), "netmask", net.IP(net.CIDRMask(a.Bits(), 32)).String(), "broadcast", nil, "label", a.Label)
		}
		if a.Broadcast != "" {
			entry.Set("broadcast", a.Broadcast)
		}
		if a.Secondary {
			entry.Set("type", group)
			group = "secondary"
		}
		earlier, _ := described.Get(group)
		list, _ := earlier.(*value.List)
		if list == nil {
			list = value.NewList()
			described.Set(group, list)
		}
		list.Append(entry)
	}
	return described
}
