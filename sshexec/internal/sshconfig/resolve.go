package sshconfig

import (
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Query is the part of an ssh command line that picks a host. Its fields win over the files.
type Query struct {
	Host string
	User string
	Port int
	// Options are "Key=value", as for ssh -o.
	Options []string
}

// A resolution is the state of one query. For each keyword the first value wins.
type resolution struct {
	ctx            context.Context
	local          Local
	original       string // the name that was asked for
	name           string // what Host lines are compared with
	final          bool
	wantsFinalPass bool
	values         map[string][]string
	entered        map[*guard]bool
}

// Resolve returns the settings for one host. It runs the commands of Match exec.
func (c *Config) Resolve(ctx context.Context, q Query) (*Settings, error) {
	r := &resolution{ctx: ctx, local: c.local, original: q.Host, name: q.Host, values: map[string][]string{}}
	if q.User != "" {
		r.values["user"] = []string{q.User}
	}
	if q.Port != 0 {
		r.values["port"] = []string{strconv.Itoa(q.Port)}
	}
	options, err := c.parseOptions(q.Options)
	if err != nil {
		return nil, err
	}
	if err := r.pass(options, c); err != nil {
		return nil, err
	}
	if r.name, err = r.hostName(); err != nil {
		return nil, err
	}
	canonical := cmp.Or(r.get("canonicalizehostname"), "no") != "no"
	if canonical {
		if err := r.canonicalize(); err != nil {
			return nil, err
		}
	}
	r.final = true
	if canonical || r.wantsFinalPass {
		if err := r.pass(options, c); err != nil {
			return nil, err
		}
	}
	if q.User == "" {
		if err := r.expandUser(); err != nil {
			return nil, err
		}
	}
	return r.settings()
}

func (c *Config) parseOptions(options []string) (*Config, error) {
	p := &parser{Config: &Config{local: c.local, byName: map[string][]int{}}}
	p.open(nil)
	for _, option := range options {
		if err := CheckOption(option); err != nil {
			return nil, fmt.Errorf("an SSH option of the inventory: %w", err)
		}
		if err := p.line(option, "", scope{dir: filepath.Join(c.local.Home, ".ssh")}); err != nil {
			return nil, err
		}
	}
	return p.Config, nil
}

func (r *resolution) pass(configs ...*Config) error {
	r.entered = map[*guard]bool{}
	for _, c := range configs {
		if err := r.applyConfig(c); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolution) applyConfig(c *Config) error {
	r.wantsFinalPass = r.wantsFinalPass || c.wantsFinalPass
	indexes := slices.Concat(c.general, c.byName[r.name])
	slices.Sort(indexes)
	for _, index := range indexes {
		entered, err := r.enters(c.sections[index].guard)
		if entered && err == nil {
			err = r.apply(c, c.sections[index].directives)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *resolution) apply(c *Config, directives []directive) error {
	for _, d := range directives {
		earlier := r.values[d.keyword]
		switch d.keyword {
		case "refuseconnection":
			return d.locate(errors.New("RefuseConnection: " + strings.Join(d.args, " ")))
		case "include":
			if err := r.include(c, d); err != nil {
				return d.locate(err)
			}
		case "identityfile", "certificatefile":
			if !slices.Contains(earlier, d.args[0]) {
				r.values[d.keyword] = append(earlier, d.args[0])
			}
		case "proxyjump", "proxycommand": // the first shuts out the other, unless it is "ProxyJump none"
			if earlier == nil && r.values["proxycommand"] == nil && r.unlessNone("proxyjump") == "" {
				r.values[d.keyword] = d.args
			}
		default:
			if earlier == nil {
				r.values[d.keyword] = d.args
			}
		}
	}
	return nil
}

// expandUser follows OpenSSH 10. A name with a percent sign that is no token, such
// as me%corp for a gateway, stays as it is, as in earlier versions.
func (r *resolution) expandUser() error {
	template := r.get("user")
	if !strings.ContainsAny(template, "%$") {
		return nil
	}
	t, err := r.tokens()
	if err != nil {
		return err
	}
	delete(t, 'r')
	delete(t, 'C')
	user, err := t.expand(template, true)
	if _, isLiteral := errors.AsType[*unknownToken](err); isLiteral {
		return nil
	}
	if err != nil {
		return fmt.Errorf("User: %w", err)
	}
	r.values["user"] = []string{user}
	return nil
}

func (r *resolution) get(keyword string) string {
	if args := r.values[keyword]; args != nil {
		return args[0]
	}
	return ""
}

// unlessNone is for the keywords that "none" turns off.
func (r *resolution) unlessNone(keyword string) string {
	if text := r.get(keyword); !strings.EqualFold(text, "none") {
		return text
	}
	return ""
}

func (r *resolution) user() string { return cmp.Or(r.get("user"), r.local.User) }

func (r *resolution) port() int {
	port, _ := strconv.Atoi(r.get("port")) // checked when parsed; 0 if unset or "ssh"
	return cmp.Or(port, 22)
}

func (r *resolution) hostName() (string, error) {
	if r.final {
		return r.name, nil
	}
	template := cmp.Or(r.get("hostname"), "%h")
	if _, err := netip.ParseAddr(template); err == nil && !strings.Contains(template, "%%") {
		return template, nil // with its zone, as in fe80::1%eth0
	}
	name, err := tokens{'h': r.original}.expand(template, false)
	if err != nil {
		return "", fmt.Errorf("HostName: %w", err)
	}
	return strings.ToLower(name), nil
}

func (r *resolution) canonicalize() error {
	_, notAddress := netip.ParseAddr(r.name)
	proxied := r.unlessNone("proxyjump") != "" || r.unlessNone("proxycommand") != ""
	maxDots, _ := strconv.Atoi(cmp.Or(r.get("canonicalizemaxdots"), "1")) // checked when parsed
	if notAddress == nil || (proxied && r.get("canonicalizehostname") != "always") {
		return nil
	}
	if name, rooted := strings.CutSuffix(r.name, "."); rooted || strings.Count(name, ".") > maxDots {
		r.name = name
		return nil
	}
	for _, domain := range r.values["canonicaldomains"] {
		if _, err := r.local.LookupHost(r.ctx, r.name+"."+domain+"."); err == nil {
			r.name += "." + strings.ToLower(domain)
			return nil
		}
	}
	if r.get("canonicalizefallbacklocal") == "no" {
		return fmt.Errorf("%s is in none of the CanonicalDomains, and CanonicalizeFallbackLocal is off", r.name)
	}
	return nil
}

func (r *resolution) tokens() (tokens, error) {
	host, err := r.hostName()
	port, jump := strconv.Itoa(r.port()), r.unlessNone("proxyjump")
	short, _, _ := strings.Cut(r.local.Hostname, ".")
	hash := sha1.Sum([]byte(r.local.Hostname + host + port + r.user() + jump))
	return tokens{
		'C': hex.EncodeToString(hash[:]), 'd': r.local.Home, 'h': host, 'i': r.local.UID, 'j': jump,
		'k': cmp.Or(r.get("hostkeyalias"), r.original), 'L': short, 'l': r.local.Hostname,
		'n': r.original, 'p': port, 'r': r.user(), 'u': r.local.User,
	}, err
}

// matchTokens are those of Match exec and Include, where %k falls back to the host's real name.
func (r *resolution) matchTokens() (tokens, error) {
	t, err := r.tokens()
	t['k'] = cmp.Or(r.get("hostkeyalias"), t['h'])
	return t, err
}
