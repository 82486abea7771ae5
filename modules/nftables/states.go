package nftables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
)

// change is some commands of nft, and what is said of them. Without commands, there is nothing to do.
type change struct {
	at                                place
	commands                          []string
	settled, predicted, done, failure string
}

func (p place) create(ctx context.Context, c *modules.Call, hook hookArgs) (change, error) {
	found, err := p.find(ctx, c)
	ch := change{at: p, commands: client.If(found == nil, "add "+p.noun()+" "+p.String()+hook.declaration()), failure: "Failed to create " + p.noun() + " " + p.String()}
	if p.chain == "" {
		say := func(words string) string {
			return fmt.Sprintf("nftables table %s %s in family %s", p.table, words, p.family)
		}
		ch.settled, ch.predicted, ch.done = say("already exists"), say("would be created"), say("successfully created")
		return ch, err
	}
	say := func(format string) string { return fmt.Sprintf(format, p.chain, p.table, p.family) }
	ch.settled, ch.done = say("nftables %s chain is already exist in %s table for %s"), say("nftables %s chain in %s table create success for %s")
	ch.predicted = say("nftables chain %s would be created in table %s for family %s")
	return ch, err
}

func (p place) remove(ctx context.Context, c *modules.Call) (change, error) {
	found, err := p.find(ctx, c)
	what := p.noun() + " " + p.String()
	say := func(words string) string {
		if p.chain == "" {
			return fmt.Sprintf("nftables table %s %s from family %s", p.table, words, p.family)
		}
		return fmt.Sprintf("nftables %s chain %s in %s table for %s", p.chain, words, p.table, p.family)
	}
	return change{at: p, commands: client.If(found != nil, "flush "+what, "delete "+what), settled: say("is already absent"), predicted: say("would be deleted"),
		done: say("successfully deleted"), failure: "Failed to delete " + what}, err
}

func (p place) flush(ctx context.Context, c *modules.Call, mayBeAbsent bool) (change, error) {
	found, err := p.find(ctx, c)
	what := p.noun() + " " + p.String()
	if err == nil && found == nil && !mayBeAbsent && !c.Test {
		err = fmt.Errorf("Failed to flush %s, %s does not exist.", what, p.noun())
	}
	return change{at: p, commands: client.If(found != nil || !mayBeAbsent, "flush "+what), settled: "There is no " + what + " to flush", predicted: "nftables flush not performed in test mode.",
		done: fmt.Sprintf("Flush nftables rules in %s table %s chain %s family", p.table, p.chain, p.family), failure: "Failed to flush nftables rules"}, err
}

func checkPolicy(policy string) error {
	if !strings.EqualFold(policy, "accept") && !strings.EqualFold(policy, "drop") {
		return fmt.Errorf("policy must be accept or drop, not %.80q", policy)
	}
	return nil
}

func (p place) setPolicy(ctx context.Context, c *modules.Call, policy string) (change, error) {
	found, err := p.find(ctx, c)
	subject := fmt.Sprintf("nftables default policy for chain %s on table %s for %s", p.chain, p.table, p.family)
	switch {
	case err != nil:
		return change{}, err
	case found == nil && c.Test: // an earlier state may make it
		found = &listed{}
	case found == nil:
		return change{}, fmt.Errorf("There is no chain %s", p)
	case found.hook == "":
		return change{}, fmt.Errorf("The chain %s has no hook, so it cannot have a policy", p)
	}
	return change{at: p, commands: client.If(!strings.EqualFold(found.policy, policy), fmt.Sprintf("add chain %s { %s policy %s; }", p, found.hook, strings.ToLower(policy))),
		settled: subject + " already set to " + policy, predicted: subject + " needs to be set to " + policy,
		done: fmt.Sprintf("Set default policy for %s to %s family %s", p.chain, policy, p.family), failure: "Failed to set nftables default policy"}, nil
}

// edit is what is done to one rule.
type edit struct {
	command       string // "add", "insert" or "delete"
	name          string
	rule, comment string
	handle        int // of the rule to insert before, or to delete
}

func (p place) edit(ctx context.Context, c *modules.Call, e edit) (change, error) {
	found, err := p.find(ctx, c)
	handles, subject := found.handlesOf(e.rule), "nftables rule for "+e.name
	if e.command != "delete" {
		at := strings.Join(client.If(e.command == "insert" && e.handle != 0, "position ", strconv.Itoa(e.handle), " "), "")
		return change{at: p, commands: client.If(handles == nil, e.command+" rule "+p.String()+" "+at+tagged(e.rule, e.comment)),
			settled: fmt.Sprintf("%s already set (%s) for %s", subject, e.rule, p.family), predicted: fmt.Sprintf("%s needs to be set (%s) for %s", subject, e.rule, p.family),
			done: fmt.Sprintf("Set %s to: %s for %s", subject, e.rule, p.family), failure: "Failed to set " + subject}, err
	}
	ch := change{at: p, settled: fmt.Sprintf("%s already absent for %s (%s)", subject, p.family, e.rule), predicted: fmt.Sprintf("%s needs to be deleted for %s (%s)", subject, p.family, e.rule),
		done: "Delete " + subject + " " + e.rule, failure: "Failed to delete " + subject}
	if e.rule == "" && found != nil && slices.ContainsFunc(found.rules, func(r listedRule) bool { return r.handle == strconv.Itoa(e.handle) }) {
		handles = []string{strconv.Itoa(e.handle)}
	}
	for _, handle := range handles {
		ch.commands = append(ch.commands, client.If(e.handle == 0 || handle == strconv.Itoa(e.handle), "delete rule "+p.String()+" handle "+handle)...)
	}
	return ch, err
}

type stateArgs struct {
	Name string `salt:"name,required" help:"The table or chain, for a state about one. Otherwise any name."`
	inFamily
	Save     bool   `salt:"save" help:"After a change, save the whole ruleset."`
	SaveFile string `salt:"save_filename" help:"Where to save it. The default is Salt's /etc/nftables, which no system loads at boot."`
}

func (a stateArgs) state() stateArgs { return a }

type inTable struct {
	Table string `salt:"table" default:"filter" help:"The table."`
}

type tableArgs struct{ stateArgs }

func (a tableArgs) Validate() error { return checkNames(a.Name) }

type chainArgs struct {
	stateArgs
	inTable
	hookArgs
}

func (a chainArgs) Validate() error { return errors.Join(checkNames(a.Table, a.Name), a.check()) }

type policyArgs struct {
	stateArgs
	inTable
	Chain  string `salt:"chain,required" help:"A chain with a hook."`
	Policy string `salt:"policy,required" help:"accept or drop."`
}

func (a policyArgs) Validate() error {
	return errors.Join(checkNames(a.Table, a.Chain), checkPolicy(a.Policy))
}

type flushArgs struct {
	stateArgs
	inTable
	Chain       string `salt:"chain" help:"The chain. The default is all of the table's."`
	MayBeAbsent bool   `salt:"ignore_absence" help:"Succeed if there is no such table or chain."`
}

func (a flushArgs) Validate() error { return checkNames(a.Table, cmp.Or(a.Chain, a.Table)) }

type ruleArgs struct {
	stateArgs
	inTable
	Chain    string `salt:"chain,required" help:"The chain."`
	Position int    `salt:"position" help:"For insert, the handle of the rule to go before. For delete, the handle of the copy to delete."`
	ruleOptions
}

func (a ruleArgs) Validate() error {
	_, err := a.build(a.Family)
	return errors.Join(checkNames(a.Table, a.Chain), err)
}

func addState[A interface{ state() stateArgs }](r *modules.Registry, name, help string, plan func(context.Context, *modules.Call, A) (change, error)) {
	modules.AddState(r, modules.State[A]{Name: "nftables." + name, Help: help, Undo: undoSaved, Ignores: []string{"match"}, Decide: func(ctx context.Context, c *modules.Call, args A) (modules.Decision, error) {
		ch, err := plan(ctx, c, args)
		if err != nil || ch.commands == nil {
			return modules.Decision{Outcome: modules.Outcome{Comment: ch.settled}}, err
		}
		return modules.Decision{Outcome: modules.Outcome{Comment: ch.predicted}, Keeps: ch.keeps(), Act: func(ctx context.Context) (modules.Outcome, error) {
			if err := ch.run(ctx, c); err != nil {
				return modules.Outcome{}, err
			}
			a := args.state()
			outcome := modules.Outcome{Comment: ch.done, Changes: modules.MapOf("locale", a.Name)} // Salt's key
			if a.Save {
				if _, err := save(ctx, c, a.SaveFile); err != nil {
					return outcome, fmt.Errorf("The change is in force, but was not saved: %w", err)
				}
			}
			return outcome, nil
		}}, nil
	}})
}

func registerStates(r *modules.Registry) {
	addState(r, "table_present", "Makes sure that a table exists.", func(ctx context.Context, c *modules.Call, a tableArgs) (change, error) {
		return place{a.Family, a.Name, ""}.create(ctx, c, hookArgs{})
	})
	addState(r, "table_absent", "Makes sure that a table does not exist.", func(ctx context.Context, c *modules.Call, a tableArgs) (change, error) {
		return place{a.Family, a.Name, ""}.remove(ctx, c)
	})
	addState(r, "chain_present", "Makes sure that a chain exists. One that does keeps its hook.", func(ctx context.Context, c *modules.Call, a chainArgs) (change, error) {
		return place{a.Family, a.Table, a.Name}.create(ctx, c, a.hookArgs)
	})
	addState(r, "chain_absent", "Makes sure that a chain does not exist. No rule may jump to it.", func(ctx context.Context, c *modules.Call, a chainArgs) (change, error) {
		return place{a.Family, a.Table, a.Name}.remove(ctx, c)
	})
	addState(r, "set_policy", "Makes sure of what happens to packets that no rule of a chain decides.", func(ctx context.Context, c *modules.Call, a policyArgs) (change, error) {
		return place{a.Family, a.Table, a.Chain}.setPolicy(ctx, c, a.Policy)
	})
	addState(r, "flush", "Deletes the rules of a chain or table, on every run.", func(ctx context.Context, c *modules.Call, a flushArgs) (change, error) {
		return place{a.Family, a.Table, a.Chain}.flush(ctx, c, a.MayBeAbsent)
	})
	for _, s := range [][3]string{{"append", "add", "Makes sure that a chain has a rule. A new one goes last."},
		{"insert", "insert", "Makes sure that a chain has a rule. A new one goes first, or before position."}, {"delete", "delete", "Makes sure that a chain does not have a rule."}} {
		addState(r, s[0], s[2], func(ctx context.Context, c *modules.Call, a ruleArgs) (change, error) {
			rule, _ := a.build(a.Family) // Validate has built it
			return place{a.Family, a.Table, a.Chain}.edit(ctx, c, edit{s[1], a.Name, rule, a.Comment, a.Position})
		})
	}
}
