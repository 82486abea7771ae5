package saltjinja

import (
	"encoding/hex"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

const anyVersion = 0

func networkFilters() table {
	return table{
		"is_ip": isAddressFilter(anyVersion), "is_ipv4": isAddressFilter(4), "is_ipv6": isAddressFilter(6),
		"ipaddr": addressFilter(anyVersion), "ipv4": addressFilter(4), "ipv6": addressFilter(6),

		"ip_host":       perAddress(func(_ jinja.Args, ip address) value.Value { return ip.prefix.String() }),
		"network_hosts": perAddress(networkHosts),
		"network_size": perAddress(func(a jinja.Args, ip address) value.Value {
			return a.Operate("**", 2, ip.prefix.Addr().BitLen()-ip.prefix.Bits())
		}),
		"filter_by_networks": jinja.Define("values, networks", filterByNetworks),
		"ipwrap":             jinja.Define("data", wrapAddresses),
		"mac_str_to_bytes":   jinja.Define("mac_str", macToBytes),
	}
}

// address is an IP address, perhaps with the length of its network.
type address struct {
	prefix netip.Prefix
	text   string
}

func parseAddress(v value.Value) (address, bool) {
	text, _ := value.Plain(v).(string)
	host, length, hasLength := strings.Cut(text, "/")
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return address{}, false
	}
	if !hasLength {
		return address{netip.PrefixFrom(ip, ip.BitLen()), ip.String()}, true
	}
	if mask, err := netip.ParseAddr(length); err == nil && mask.Is4() && ip.Is4() {
		if ones, size := net.IPMask(mask.AsSlice()).Size(); size > 0 {
			length = strconv.Itoa(ones)
		}
	}
	prefix, err := netip.ParsePrefix(host + "/" + length)
	return address{prefix, prefix.String()}, err == nil
}

func within(networks string) func(netip.Addr) bool {
	var prefixes []netip.Prefix
	for network := range strings.FieldsSeq(networks) {
		prefixes = append(prefixes, netip.MustParsePrefix(network))
	}
	return func(ip netip.Addr) bool {
		return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(ip) })
	}
}

// These are the ranges of Python's ipaddress module.
var (
	isPrivate = within(`0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31
		192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
		::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10`)
	isReserved  = within(`240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9`)
	isSiteLocal = within(`fec0::/10`)
)

func isPublic(ip netip.Addr) bool { return !isPrivate(ip) }

var addressKinds = map[string]func(netip.Addr) bool{
	"global": isPublic, "public": isPublic, "private": isPrivate, "reserved": isReserved,
	"loopback": netip.Addr.IsLoopback, "lo": netip.Addr.IsLoopback,
	"multicast": netip.Addr.IsMulticast, "unspecified": netip.Addr.IsUnspecified,
	"link-local": netip.Addr.IsLinkLocalUnicast, "link_local": netip.Addr.IsLinkLocalUnicast,
	"linklocal": netip.Addr.IsLinkLocalUnicast, "ll": netip.Addr.IsLinkLocalUnicast,
	"site-local": isSiteLocal, "site_local": isSiteLocal, "sl": isSiteLocal,
}

// accepted returns v as an address if it is one of the version, and of every kind in the argument "options".
func accepted(a jinja.Args, v value.Value, version int) (address, bool) {
	a.Spend(16)
	ip, ok := parseAddress(v)
	ok = ok && (version == anyVersion || version == 4 == ip.prefix.Addr().Is4())
	if !a.Bool("options") {
		return ip, ok
	}
	for kind := range strings.SplitSeq(a.Text("options"), ",") {
		is := addressKinds[strings.TrimSpace(kind)]
		if is == nil {
			a.Fail("unknown option '%s'; use public, private, loopback, link-local, site-local, multicast, reserved or unspecified", kind)
		}
		ok = ok && is(ip.prefix.Addr())
	}
	return ip, ok
}

func isAddressFilter(version int) jinja.Func {
	return jinja.Define("ip_addr, options=None", func(a jinja.Args) value.Value {
		_, ok := accepted(a, a.Get("ip_addr"), version)
		return ok
	})
}

// mapAddresses gives one result or None for one value, and a list for a list, those of IPv4 first.
func mapAddresses(a jinja.Args, version int, result func(jinja.Args, address) value.Value) value.Value {
	if !isSequence(a.Get("value")) {
		if ip, ok := accepted(a, a.Get("value"), version); ok {
			return result(a, ip)
		}
		return nil
	}
	results := value.NewList()
	for _, wantsFour := range []bool{true, false} {
		for _, item := range a.Items("value") {
			if ip, ok := accepted(a, item, version); ok && ip.prefix.Addr().Is4() == wantsFour {
				a.Append(results, result(a, ip))
			}
		}
	}
	return results
}

func addressFilter(version int) jinja.Func {
	return jinja.Define("value, options=None", func(a jinja.Args) value.Value {
		return mapAddresses(a, version, func(_ jinja.Args, ip address) value.Value { return ip.text })
	})
}

func perAddress(result func(jinja.Args, address) value.Value) jinja.Func {
	return jinja.Define("value, options=None, version=None", func(a jinja.Args) value.Value {
		version := anyVersion
		if a.Bool("version") {
			if version = a.Int("version"); version != 4 && version != 6 {
				a.Fail("version must be 4 or 6")
			}
		}
		results := mapAddresses(a, version, result)
		if !value.Truth(results) {
			return nil
		}
		return results
	})
}

func networkHosts(a jinja.Args, ip address) value.Value {
	network, hosts := ip.prefix.Masked(), value.NewList()
	for host := network.Addr(); network.Contains(host); host = host.Next() {
		a.Spend(16)
		a.Append(hosts, host.String())
	}
	if hosts.Len() > 2 {
		// The first address names the network, and in IPv4 the last one is for broadcasts.
		if hosts.Items = hosts.Items[1:]; network.Addr().Is4() {
			hosts.Items = hosts.Items[:hosts.Len()-1]
		}
	}
	return hosts
}

func filterByNetworks(a jinja.Args) value.Value {
	if a.Get("networks") == nil {
		return a.Get("values")
	}
	interfaces, ok := a.Get("values").(*value.Map)
	if !ok {
		return inNetworks(a, a.Get("values"))
	}
	filtered := value.NewMap()
	for name, addresses := range interfaces.All() {
		filtered.Set(name, inNetworks(a, addresses))
	}
	return filtered
}

func inNetworks(a jinja.Args, addresses value.Value) value.Value {
	parse := func(v value.Value) netip.Prefix {
		ip, ok := parseAddress(v)
		if a.Spend(16); !ok {
			a.Fail("%.100s does not appear to be an IPv4 or IPv6 address or network", value.Repr(v))
		}
		return ip.prefix
	}
	kept := value.NewList()
	for _, item := range a.ItemsOf(addresses) {
		for _, network := range a.Items("networks") {
			if parse(network).Contains(parse(item).Addr()) {
				a.Append(kept, item)
			}
		}
	}
	return kept
}

func wrapAddresses(a jinja.Args) value.Value {
	wrap := func(v value.Value) value.Value {
		if ip, ok := parseAddress(v); ok && ip.prefix.Addr().Is6() && !strings.Contains(ip.text, "/") {
			return "[" + ip.text + "]"
		}
		return v
	}
	if !isSequence(a.Get("data")) {
		return wrap(a.Get("data"))
	}
	wrapped := value.NewList()
	for _, item := range a.Items("data") {
		a.Spend(16)
		a.Append(wrapped, wrap(item))
	}
	return wrapped
}

func macToBytes(a jinja.Args) value.Value {
	text := a.Text("mac_str")
	if len(text) == len("00:00:00:00:00:00") {
		text = strings.ReplaceAll(text, text[2:3], "")
	}
	mac, err := hex.DecodeString(text)
	if err != nil || len(mac) != 6 {
		a.Fail("Invalid MAC address")
	}
	return string(mac)
}
