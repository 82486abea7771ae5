package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Settings is what the configuration says about one host, with defaults filled
// in and tokens expanded. Fields bear the names of their directives.
type Settings struct {
	HostName, User string
	Port           int
	// Network is "tcp", or by AddressFamily "tcp4" or "tcp6".
	Network        string
	BindAddress    string
	ConnectTimeout time.Duration

	// ProxyJump lists the hops from the nearest to the farthest.
	ProxyJump    []Query
	ProxyCommand string

	// IdentityFiles is empty if the default keys apply.
	IdentityFiles    []string
	CertificateFiles []string
	IdentitiesOnly   bool
	// IdentityAgent is a socket's path, or empty.
	IdentityAgent string
	// Authentications lists the methods that are turned on.
	Authentications []string
	BatchMode       bool

	HostKeyAlias          string
	UserKnownHostsFiles   []string
	GlobalKnownHostsFiles []string
	RevokedHostKeys       string
	// StrictHostKeyChecking is "yes", "ask", "accept-new" or "no".
	StrictHostKeyChecking            string
	HashKnownHosts                   bool
	NoHostAuthenticationForLocalhost bool

	Ciphers, MACs, KexAlgorithms, HostKeyAlgorithms Algorithms

	// Lacked names the directives that are on for this host, and that only ssh itself carries out.
	Lacked []string
}

func (r *resolution) settings() (*Settings, error) {
	is := func(keyword string) bool { return r.get(keyword) == "yes" }
	s := &Settings{
		HostName: r.name, User: r.user(), Port: r.port(),
		Network:         cmp.Or(map[string]string{"inet": "tcp4", "inet6": "tcp6"}[r.get("addressfamily")], "tcp"),
		BindAddress:     r.get("bindaddress"),
		IdentitiesOnly:  is("identitiesonly"),
		Authentications: r.authentications(),
		BatchMode:       is("batchmode"),

		HostKeyAlias:                     strings.ToLower(r.get("hostkeyalias")),
		StrictHostKeyChecking:            cmp.Or(r.get("stricthostkeychecking"), "ask"),
		HashKnownHosts:                   is("hashknownhosts"),
		NoHostAuthenticationForLocalhost: is("nohostauthenticationforlocalhost"),

		Ciphers: Algorithms(r.get("ciphers")), MACs: Algorithms(r.get("macs")),
		KexAlgorithms: Algorithms(r.get("kexalgorithms")), HostKeyAlgorithms: Algorithms(r.get("hostkeyalgorithms")),
	}
	s.ConnectTimeout, _ = time.ParseDuration(r.get("connecttimeout")) // checked when parsed; 0 if unset
	for _, name := range lackedKeywords {
		if !slices.Contains([]string{"", "no", "false", "none", "internal"}, strings.ToLower(r.get(strings.ToLower(name)))) {
			s.Lacked = append(s.Lacked, name)
		}
	}
	t, err := r.tokens()
	if err != nil {
		return nil, err
	}
	return s, errors.Join(r.setPaths(s, t), r.setProxy(s, t))
}

func (r *resolution) authentications() []string {
	keywords := map[string]string{
		"publickey": "pubkeyauthentication", "password": "passwordauthentication", "keyboard-interactive": "kbdinteractiveauthentication",
	}
	var methods []string
	for method := range strings.SplitSeq(cmp.Or(r.get("preferredauthentications"), "publickey,password,keyboard-interactive"), ",") {
		if keyword := keywords[method]; keyword != "" && r.get(keyword) != "no" {
			methods = append(methods, method)
		}
	}
	return methods
}

func (r *resolution) setPaths(s *Settings, t tokens) error {
	var failure error
	paths := func(keyword string, defaults ...string) []string {
		if r.values[keyword] == nil {
			return defaults
		}
		var expanded []string
		for _, template := range r.values[keyword] {
			if strings.EqualFold(template, "none") {
				continue
			}
			path, err := t.expand(template, true)
			if err != nil {
				failure = fmt.Errorf("%s: %w", keyword, err)
			}
			expanded = append(expanded, r.local.ExpandTilde(path))
		}
		return expanded
	}
	pair := func(dir, name string) []string {
		return []string{filepath.Join(dir, name), filepath.Join(dir, name+"2")}
	}
	s.IdentityFiles, s.CertificateFiles = paths("identityfile"), paths("certificatefile")
	s.UserKnownHostsFiles = paths("userknownhostsfile", pair(filepath.Join(r.local.Home, ".ssh"), "known_hosts")...)
	s.GlobalKnownHostsFiles = paths("globalknownhostsfile", pair(r.local.SystemDir, "ssh_known_hosts")...)
	s.RevokedHostKeys = cmp.Or(paths("revokedhostkeys")...)
	s.IdentityAgent = cmp.Or(paths("identityagent", "SSH_AUTH_SOCK")...)
	if name, isVariable := strings.CutPrefix(s.IdentityAgent, "$"); isVariable || name == "SSH_AUTH_SOCK" {
		s.IdentityAgent = os.Getenv(name)
	}
	return failure
}

func (r *resolution) setProxy(s *Settings, t tokens) (err error) {
	if s.ProxyCommand, err = t.expandCommand(r.unlessNone("proxycommand")); err != nil {
		return fmt.Errorf("ProxyCommand: %w", err)
	}
	if s.ProxyCommand != "" && r.get("proxyusefdpass") == "yes" {
		return errors.New("the built-in client lacks ProxyUseFdpass; use --ssh-command ssh, or a ProxyCommand that relays its standard input and output")
	}
	chain, err := t.expand(r.unlessNone("proxyjump"), false)
	if err != nil {
		return fmt.Errorf("ProxyJump: %w", err)
	}
	if chain == "" {
		return nil
	}
	for text := range strings.SplitSeq(chain, ",") {
		hop, ok := parseHop(text)
		if !ok {
			return fmt.Errorf("ProxyJump: %q is not of the form [user@]host[:port]", text)
		}
		s.ProxyJump = append(s.ProxyJump, hop)
	}
	return nil
}

func parseHop(text string) (hop Query, ok bool) {
	text = strings.TrimSuffix(strings.TrimPrefix(text, "ssh://"), "/")
	if at := strings.LastIndex(text, "@"); at >= 0 {
		hop.User, text = text[:at], text[at+1:]
	}
	hop.Host = strings.Trim(text, "[]")
	if host, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return hop, false
		}
		hop.Host, hop.Port = host, int(number)
	}
	return hop, hop.Host != ""
}

// Algorithms is the value of a directive such as Ciphers: a list of patterns that
// replaces the default, or after "+", "-" or "^" changes it.
type Algorithms string

// Apply returns the algorithms to offer, out of those that are available.
func (a Algorithms) Apply(defaults, available []string) []string {
	if a == "" {
		return defaults
	}
	patterns := strings.Split(strings.TrimLeft(string(a), "+-^"), ",")
	var named, others []string
	seen := map[string]bool{}
	for _, pattern := range patterns {
		for _, name := range available {
			if !seen[name] && matchPattern(pattern, name) {
				seen[name], named = true, append(named, name)
			}
		}
	}
	for _, name := range defaults {
		if !seen[name] {
			others = append(others, name)
		}
	}
	switch a[0] {
	case '+':
		added := slices.DeleteFunc(named, func(name string) bool { return slices.Contains(defaults, name) })
		return slices.Concat(defaults, added)
	case '-':
		return others
	case '^':
		return append(named, others...)
	}
	return named
}
