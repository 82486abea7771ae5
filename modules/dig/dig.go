// Package dig looks names up from a host: by its dig, or for dnsutil by its own resolver.
package dig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the dig and dnsutil functions.
func Register(r *modules.Registry) {
	for _, kind := range []string{"A", "AAAA"} {
		add(r, kind, "List a name's "+kind+" records.", func(ctx context.Context, c *modules.Call, a hostArgs) (value.Value, error) {
			return asList(a.addresses(ctx, c, a.Host, kind))
		})
		lookup.Add(r, modules.Function[hostArgs]{Name: "dnsutil." + kind, Help: "Like dig." + kind + ", but without a nameserver it asks the host's resolver, and needs no dig."},
			func(ctx context.Context, c *modules.Call, a hostArgs) (value.Value, error) {
				return asList(a.resolve(ctx, c, kind))
			})
	}
	add(r, "TXT", "List a name's TXT records.", func(ctx context.Context, c *modules.Call, a hostArgs) (value.Value, error) {
		return asList(a.ask(ctx, c, "-q", a.Host, "-t", "TXT"))
	})
	add(r, "PTR", "List the names of an address.", func(ctx context.Context, c *modules.Call, a hostArgs) (value.Value, error) {
		return asList(a.ask(ctx, c, "-x", a.Host))
	})
	add(r, "CNAME", "Return the name that an alias stands for.", func(ctx context.Context, c *modules.Call, a hostArgs) (value.Value, error) {
		names, err := a.ask(ctx, c, "-q", a.Host, "-t", "CNAME")
		return strings.Join(names, "\n"), err
	})
	add(r, "NS", "List a domain's name servers.", nameServers)
	add(r, "MX", "List a domain's mail servers, each after its preference.", mailServers)
	add(r, "SPF", "List the addresses that may send a domain's mail.", func(ctx context.Context, c *modules.Call, a spfArgs) (value.Value, error) {
		return asList(a.senders(ctx, c, a.Domain, map[string]bool{}))
	})
	lookup.AddPure(r, modules.Function[addressArgs]{Name: "dig.check_ip", Help: "Tell whether text is an address, with or without a prefix length."},
		func(a addressArgs) (value.Value, error) { return isAddress(a.Address), nil })
}

func add[A any](r *modules.Registry, kind, help string, run func(context.Context, *modules.Call, A) (value.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "dig." + kind, Aliases: []string{"dig." + strings.ToLower(kind)}, Help: help}, run)
}

func asList(items []string, err error) (value.Value, error) { return value.Strings(items), err }

type (
	server struct {
		Server string `salt:"nameserver" help:"The server to ask, instead of the host's own."`
	}
	domain struct {
		Domain string `salt:"domain,required" help:"The domain."`
	}
	hostArgs struct {
		Host string `salt:"host,required" help:"The name, or for PTR the address."`
		server
	}
	nsArgs struct {
		domain
		Resolve bool `salt:"resolve" default:"true" help:"Return addresses instead of names."`
		server
	}
	mxArgs struct {
		domain
		Resolve bool `salt:"resolve" help:"Return addresses instead of names."`
		server
	}
	spfArgs struct {
		domain
		Record string `salt:"record" default:"SPF" help:"The type of record to try before TXT."`
		server
	}
	addressArgs struct {
		Address string `salt:"addr,required" help:"The text."`
	}
)

// ask fails if no server answers. Salt then returns an empty list, which ends up in a firewall's rules.
func (s server) ask(ctx context.Context, c *modules.Call, question ...string) ([]string, error) {
	words := append([]string{"dig", "+noall", "+comments", "+answer"}, question...)
	if s.Server != "" {
		words = append(words, "@"+s.Server)
	}
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "dig", Script: shell.Join(words...)})
	if err != nil {
		return nil, fmt.Errorf("cannot look up %s: %w", question[1], err)
	}
	var records []string
	for line := range strings.Lines(text) {
		_, status, isHeader := strings.Cut(line, ", status: ")
		if status, _, _ = strings.Cut(status, ","); isHeader && line[0] == ';' && status != "NOERROR" && status != "NXDOMAIN" {
			return nil, fmt.Errorf("cannot look up %s: the server answered %s", question[1], status)
		}
		if parts := answerLine.FindStringSubmatch(line); parts != nil {
			records = append(records, parts[1])
		}
	}
	return records, nil
}

// answerLine is a record's name, lifetime, class, type and data.
var answerLine = regexp.MustCompile(`^[^;\s]\S*\s+\d+\s+\w+\s+\w+\s+(.*)`)

func isAddress(text string) bool {
	_, notAddress := netip.ParseAddr(text)
	_, notNetwork := netip.ParsePrefix(text)
	return notAddress == nil || notNetwork == nil
}

func (s server) addresses(ctx context.Context, c *modules.Call, name, kind string) ([]string, error) {
	records, err := s.ask(ctx, c, "-q", name, "-t", kind)
	return slices.DeleteFunc(records, func(record string) bool { return !isAddress(record) }), err
}

func (a hostArgs) resolve(ctx context.Context, c *modules.Call, kind string) ([]string, error) {
	if a.Server != "" {
		return a.addresses(ctx, c, a.Host, kind)
	}
	if strings.HasPrefix(a.Host, "-") {
		return nil, errors.New("a host's name cannot start with '-'")
	}
	const notFound = "2"
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "dnsutil.resolve", Script: shell.Join("getent", "ahosts", a.Host) + " || [ $? = " + notFound + " ]"})
	var found []string
	for word := range strings.FieldsSeq(text) {
		if address, err := netip.ParseAddr(word); err == nil && address.Is4() == (kind == "A") && !slices.Contains(found, word) {
			found = append(found, word)
		}
	}
	return found, err
}

func nameServers(ctx context.Context, c *modules.Call, a nsArgs) (value.Value, error) {
	names, err := a.ask(ctx, c, "-q", a.Domain, "-t", "NS")
	if err != nil || !a.Resolve {
		return asList(names, err)
	}
	var all []string
	for _, name := range names {
		addresses, err := a.addresses(ctx, c, name, "A")
		if err != nil {
			return nil, err
		}
		all = append(all, addresses...)
	}
	return value.Strings(all), nil
}

func mailServers(ctx context.Context, c *modules.Call, a mxArgs) (value.Value, error) {
	records, err := a.ask(ctx, c, "-q", a.Domain, "-t", "MX")
	servers := value.NewList()
	for _, record := range records {
		preference, name, isMX := strings.Cut(record, " ")
		if isMX && a.Resolve {
			addresses, err := a.addresses(ctx, c, name, "A")
			if err != nil || len(addresses) == 0 {
				return nil, cmp.Or(err, fmt.Errorf("the mail server %s has no address", name))
			}
			name = addresses[0]
		}
		if isMX {
			servers.Append(value.NewList(preference, name))
		}
	}
	return servers, err
}

// maxPolicies bounds a chain of includes, which strangers write. RFC 7208 allows ten lookups.
const maxPolicies = 50

// senders follows a policy's includes and redirects, each once.
func (a spfArgs) senders(ctx context.Context, c *modules.Call, name string, seen map[string]bool) (senders []string, err error) {
	if seen[name] {
		return nil, nil
	}
	if seen[name] = true; len(seen) > maxPolicies {
		return nil, fmt.Errorf("the policy of %s includes more than %d others", a.Domain, maxPolicies)
	}
	records, err := a.ask(ctx, c, "-q", name, "-t", a.Record)
	if err == nil && len(records) == 0 {
		records, err = a.ask(ctx, c, "-q", name, "-t", "TXT")
	}
	records = slices.DeleteFunc(records, func(record string) bool { return !strings.HasPrefix(record, `"v=spf1`) })
	policy := strings.NewReplacer(`" "`, "", `"`, "").Replace(strings.Join(records, "\n"))
	for term := range strings.FieldsSeq(policy) {
		switch mechanism, operand, _ := strings.Cut(strings.Replace(strings.TrimLeft(term, "+~"), "=", ":", 1), ":"); mechanism {
		case "ip4", "ip6":
			if isAddress(operand) {
				senders = append(senders, operand)
			}
		case "include", "redirect":
			more, err := a.senders(ctx, c, operand, seen)
			if err != nil {
				return nil, err
			}
			senders = append(senders, more...)
		}
	}
	return senders, err
}
