// Package iptables manages the rules, chains and policies of iptables and ip6tables.
package iptables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/firewall"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

// Register adds the iptables functions and states.
func Register(r *modules.Registry) {
	registerStates(r)
	registerFunctions(r)
}

// family is "ipv4" or "ipv6".
type family string

func (f *family) DecodeArg(v modules.Value, _ modules.Origin) error {
	if v != "ipv4" && v != "ipv6" {
		return fmt.Errorf("expected ipv4 or ipv6, not %v", v)
	}
	*f = family(v.(string))
	return nil
}

func (f family) program() string {
	if f == "ipv6" {
		return "ip6tables"
	}
	return "iptables"
}

// listing returns the rules in force, as iptables-save prints them.
func (f family) listing(ctx context.Context, c *modules.Call) (string, error) {
	return client.Read(ctx, c, modules.Probe{Name: "iptables.rules", Script: client.Command(f.program() + "-save")})
}

// unlistedTable is all that iptables-save says of a table with a rule that only nft can show. It succeeds all the same.
var unlistedTable = regexp.MustCompile("(?m)^# Table `(.+)' is incompatible")

// checkListed fails if a listing leaves out a table, or for "" any.
func checkListed(listing, table string) error {
	for _, m := range unlistedTable.FindAllStringSubmatch(listing, -1) {
		if table == "" || table == m[1] {
			return fmt.Errorf("iptables cannot list the table %s, which has rules that only nft can show", m[1])
		}
	}
	return nil
}

// chain is a chain's policy, which is "-" for the user's own, and its lines.
type chain struct {
	name, policy   string
	packets, bytes string
	rules          []string
}

type table struct {
	name   string
	chains []*chain
}

// ruleset is what iptables-save prints.
type ruleset []table

var (
	chainLine = regexp.MustCompile(`^:(\S+) (\S+)(?: \[(\d+):(\d+)\])?`)
	ruleLine  = regexp.MustCompile(`^(?:\[\d+:\d+\] )?(-A (\S+).*)`)
)

func parseRuleset(text string) ruleset {
	var tables ruleset
	var byName map[string]*chain
	for _, line := range hostcmd.Lines(text) {
		if name, isTable := strings.CutPrefix(line, "*"); isTable {
			tables, byName = append(tables, table{name: name}), map[string]*chain{}
		} else if m := chainLine.FindStringSubmatch(line); m != nil && byName != nil {
			last := &tables[len(tables)-1]
			byName[m[1]] = &chain{name: m[1], policy: m[2], packets: m[3], bytes: m[4]}
			last.chains = append(last.chains, byName[m[1]])
		} else if m := ruleLine.FindStringSubmatch(line); m != nil && byName[m[2]] != nil {
			byName[m[2]].rules = append(byName[m[2]].rules, m[1])
		}
	}
	return tables
}

var builtinChains = map[string][]string{
	"filter": {"INPUT", "FORWARD", "OUTPUT"}, "security": {"INPUT", "FORWARD", "OUTPUT"}, "raw": {"PREROUTING", "OUTPUT"},
	"nat": {"PREROUTING", "INPUT", "OUTPUT", "POSTROUTING"}, "mangle": {"PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING"},
}

// place is a chain of a table.
type place struct {
	family       family
	table, chain string
}

// find returns nil for a chain that does not exist. A table that has never been used is not listed, but has its built-in chains.
func (r ruleset) find(p place) *chain {
	for _, t := range r {
		for _, ch := range t.chains {
			if t.name == p.table && ch.name == p.chain {
				return ch
			}
		}
	}
	if slices.Contains(builtinChains[p.table], p.chain) {
		return &chain{name: p.chain, policy: "ACCEPT"}
	}
	return nil
}

func (p place) find(ctx context.Context, c *modules.Call) (*chain, error) {
	text, err := p.family.listing(ctx, c)
	if err = cmp.Or(err, checkListed(text, p.table)); err != nil {
		return nil, err
	}
	return parseRuleset(text).find(p), nil
}

func (p place) validate() error {
	return errors.Join(hostcmd.Word("table", p.table), hostcmd.Word("chain", p.chain))
}

// words returns a command line, without the program.
func (p place) words(command string, rest ...string) []string {
	return slices.Concat([]string{"--wait", "-t", p.table, command}, client.If(p.chain != "", p.chain), rest)
}

func (p place) script(command string, rest ...string) string {
	return client.Command(p.family.program(), p.words(command, rest...)...)
}

// What an undo puts back.
const (
	undoRules = "all rules of the table"
	undoSaved = undoRules + ", and the file that save writes"
)

func (p place) keeps() []modules.Thing {
	return []modules.Thing{firewall.IptablesTable(p.family.program(), p.table)}
}

func (p place) run(ctx context.Context, c *modules.Call, failure, script string) error {
	_, err := client.Run(ctx, c, modules.Action{Name: "iptables", Script: script, Keeps: p.keeps()}, failure)
	return err
}

// Only iptables can tell whether it has a rule, since it lists rules in words of its own.
var checkKind = &modules.ProbeKind{Name: "iptables.check", Script: hostcmd.Each(`answer() { "$@"; }` + "\n"), Split: hostcmd.SplitEach}

var missing = regexp.MustCompile(`Bad rule|No chain/target/match by that name|Couldn't load target|(Chain|Set) .* (does not|doesn't) exist`)

// saysMissing tells a missing rule from a failure to look, which has the same statuses.
func saysMissing(out modules.Output) bool {
	const otherProblem, badArguments = 1, 2
	return (out.Status == otherProblem || out.Status == badArguments) && missing.MatchString(out.Stdout+out.Stderr)
}

// has tells whether the chain has a rule. One that names a chain or a set that does not exist cannot be there.
func (p place) has(ctx context.Context, c *modules.Call, rule []string) (bool, error) {
	subject := hostcmd.Subject(append([]string{p.family.program()}, p.words("-C", rule...)...)...)
	out, err := c.Look(ctx, modules.Probe{Kind: checkKind, Subject: subject})
	if err != nil || saysMissing(out) {
		return false, err
	}
	_, err = client.Text(out)
	return err == nil, err
}

// insertion returns the number that -I takes. A negative position counts from the end, as in Salt: -1 is before the last rule.
func (p place) insertion(ctx context.Context, c *modules.Call, position int) (string, error) {
	if position < 0 {
		ch, err := p.find(ctx, c)
		if err != nil {
			return "", err
		}
		if ch != nil {
			position += len(ch.rules) + 1
		}
	}
	return fmt.Sprint(max(position, 1)), nil
}
