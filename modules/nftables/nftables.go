// Package nftables manages the tables, chains and rules of nft.
package nftables

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/firewall"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// Register adds the nftables functions and states.
func Register(r *modules.Registry) {
	registerStates(r)
	registerFunctions(r)
}

var families = map[string]string{"ipv4": "ip", "ip4": "ip", "ip": "ip", "ipv6": "ip6", "ip6": "ip6", "inet": "inet", "arp": "arp", "bridge": "bridge", "netdev": "netdev"}

// family is as the user wrote it.
type family string

func (f *family) DecodeArg(v modules.Value, _ modules.Origin) error {
	if *f = family(value.Str(v)); f.nft() == "" {
		return fmt.Errorf("expected ipv4, ipv6, inet, arp, bridge or netdev, not %v", v)
	}
	return nil
}

func (f family) nft() string { return families[string(f)] }

type inFamily struct {
	Family family `salt:"family" default:"ipv4" help:"One of ipv4, ipv6, inet, arp, bridge and netdev."`
}

// place is a chain, or without one a table.
type place struct {
	family       family
	table, chain string
}

// String is how nft names it.
func (p place) String() string {
	return strings.TrimSpace(p.family.nft() + " " + p.table + " " + p.chain)
}

func (p place) noun() string {
	if p.chain == "" {
		return "table"
	}
	return "chain"
}

// Names cannot be quoted in nft's language.
var identifier = regexp.MustCompile(`^[A-Za-z_.][\w./-]*$`)

func checkNames(names ...string) error {
	for _, name := range names {
		if !identifier.MatchString(name) {
			return fmt.Errorf("%.80q is not the name of a table or chain in nftables", name)
		}
	}
	return nil
}

// listed is a table or chain as nft lists it. Only a base chain has a hook and a policy.
type listed struct {
	hook, policy string
	rules        []listedRule
}

type listedRule struct{ text, handle string }

var (
	tableLine = regexp.MustCompile(`^table (\S+ \S+) \{`)
	chainLine = regexp.MustCompile(`^\tchain (\S+) \{`)
	hookLine  = regexp.MustCompile(`^\t\t(type \S+ hook [^;]*;)(?: policy (\w+);)?`)
	ruleLine  = regexp.MustCompile(`^\t\t(\S.*) # handle (\d+)$`)
)

// parseRuleset returns the tables and chains, by nft's names for them.
func parseRuleset(text string) map[string]*listed {
	all := map[string]*listed{}
	var table string
	var chain *listed
	for line := range strings.SplitSeq(text, "\n") {
		if m := tableLine.FindStringSubmatch(line); m != nil {
			table, all[m[1]] = m[1], &listed{}
		} else if m := chainLine.FindStringSubmatch(line); m != nil {
			chain = &listed{}
			all[table+" "+m[1]] = chain
		} else if line == "\t}" || chain == nil {
			chain = nil
		} else if m := hookLine.FindStringSubmatch(line); m != nil {
			chain.hook, chain.policy = m[1], m[2]
		} else if m := ruleLine.FindStringSubmatch(line); m != nil {
			chain.rules = append(chain.rules, listedRule{m[1], m[2]})
		}
	}
	return all
}

// find returns nil if there is no such table or chain. One listing answers for all states.
func (p place) find(ctx context.Context, c *modules.Call) (*listed, error) {
	text, err := client.Read(ctx, c, modules.Probe{Name: "nftables.ruleset", Script: client.Command("nft", "--stateless", "--terse", "--handle", "list", "ruleset")})
	return parseRuleset(text)[p.String()], err
}

// What an undo puts back.
const (
	undoTable = "the whole table"
	undoSaved = undoTable + ", and the file that save writes"
)

func (ch change) keeps() []modules.Thing {
	return []modules.Thing{firewall.NftTable(ch.at.family.nft(), ch.at.table)}
}

// run runs the commands as one transaction.
func (ch change) run(ctx context.Context, c *modules.Call) error {
	_, err := client.Run(ctx, c, modules.Action{Name: "nft", Script: client.Command("nft", "--", strings.Join(ch.commands, "; ")), Keeps: ch.keeps()}, ch.failure)
	return err
}

// save writes the whole ruleset, by default where Salt does, and returns the text.
func save(ctx context.Context, c *modules.Call, path string) (string, error) {
	if path == "" {
		path = "/etc/nftables"
	}
	text, err := client.Read(ctx, c, modules.Probe{Name: "nftables.saved", Script: client.Command("nft", "--stateless", "list", "ruleset")})
	if err != nil {
		return "", err
	}
	info, err := hostfile.Lookup(ctx, c, path)
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		path += "/salt-all-in-one.nft"
	}
	text = "#! nft -f\n" + text
	return text, hostfile.Write(ctx, c, hostfile.Change{Path: path, Data: []byte(text)})
}

// hookArgs make a base chain.
type hookArgs struct {
	Type     string `salt:"table_type" help:"filter, nat or route. With hook and priority, it makes a new chain one that packets enter."`
	Hook     string `salt:"hook" help:"Such as input, forward or postrouting."`
	Priority string `salt:"priority" help:"A number, or a name such as filter."`
}

func (a hookArgs) check() error {
	if a != (hookArgs{}) && (a.Type == "" || a.Hook == "" || a.Priority == "") {
		return errors.New("table_type, hook and priority must be given together")
	}
	return checkValue(a.Type + a.Hook + a.Priority)
}

func (a hookArgs) declaration() string {
	if a.Type == "" {
		return ""
	}
	return fmt.Sprintf(" { type %s hook %s priority %s; }", a.Type, a.Hook, a.Priority)
}
