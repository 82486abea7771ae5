package iptables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

type stateArgs struct {
	Name   string `salt:"name,required" help:"The chain, for a state about a chain. Otherwise any name."`
	Table  string `salt:"table" default:"filter" help:"The table."`
	Family family `salt:"family" default:"ipv4" help:"ipv4 or ipv6."`
	Save   saving `salt:"save" help:"True saves all rules in the file that the system loads at boot. A path saves them there."`
}

func (a stateArgs) in(chain string) place { return place{a.Family, a.Table, chain} }

// change is a script, and what is said of it. Without a script, there is nothing to do but perhaps to save.
type change struct {
	script                            string
	settled, predicted, done, failure string
}

func (a stateArgs) decide(ctx context.Context, c *modules.Call, chain string, ch change) (modules.Decision, error) {
	if ch.script == "" {
		if !a.Save.on {
			return decide.Settled("%s", ch.settled)
		}
		if saved, err := a.in(chain).isSaved(ctx, c, a.Save.path); saved || err != nil {
			return modules.Decision{Outcome: modules.Outcome{Comment: ch.settled}}, err
		}
		ch.predicted, ch.done = ch.settled+"\nThe rules need to be saved", ch.settled
	}
	var keeps []modules.Thing
	if ch.script != "" {
		keeps = a.in(chain).keeps()
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: ch.predicted}, Keeps: keeps, Act: func(ctx context.Context) (modules.Outcome, error) {
		outcome := modules.Outcome{Comment: ch.done}
		if ch.script != "" {
			if err := a.in(chain).run(ctx, c, ch.failure, ch.script); err != nil {
				return modules.Outcome{}, err
			}
			outcome.Changes = modules.MapOf("locale", a.Name) // Salt's key
		}
		if !a.Save.on {
			return outcome, nil
		}
		path, err := a.Family.save(ctx, c, a.Save.path)
		if err != nil {
			return outcome, fmt.Errorf("The rules are in force, but were not saved: %w", err)
		}
		outcome.Comment += "\nSaved the rules in " + path
		return outcome, nil
	}}, nil
}

type chainArgs struct{ stateArgs }

func (a chainArgs) Validate() error { return a.in(a.Name).validate() }

func chainPresent(ctx context.Context, c *modules.Call, a chainArgs) (modules.Decision, error) {
	found, err := a.in(a.Name).find(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	say := func(format string) string { return fmt.Sprintf(format, a.Name, a.Table, a.Family) }
	ch := change{settled: say("iptables %s chain is already exist in %s table for %s"), predicted: say("iptables %s chain in %s table needs to be set for %s"),
		done: say("iptables %s chain in %s table create success for %s"), failure: say("Failed to create %s chain in %s table for %s")}
	if found == nil {
		ch.script = a.in(a.Name).script("-N")
	}
	return a.decide(ctx, c, a.Name, ch)
}

func chainAbsent(ctx context.Context, c *modules.Call, a chainArgs) (modules.Decision, error) {
	found, err := a.in(a.Name).find(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	say := func(format string) string { return fmt.Sprintf(format, a.Name, a.Table, a.Family) }
	ch := change{settled: say("iptables %s chain is already absent in %s table for %s"), predicted: say("iptables %s chain in %s table needs to be removed %s"),
		done: say("iptables %s chain in %s table delete success for %s"), failure: say("Failed to delete %s chain in %s table for %s")}
	if found != nil {
		// One transaction, so that a chain which cannot be deleted keeps its rules.
		ch.script = client.Need(a.Family.program()+"-restore") + "printf '*%s\\n-F %s\\n-X %s\\nCOMMIT\\n' " +
			shell.Join(a.Table, a.Name, a.Name) + " | " + a.Family.program() + "-restore --noflush"
	}
	return a.decide(ctx, c, a.Name, ch)
}

type policyArgs struct {
	stateArgs
	Chain  string `salt:"chain,required" help:"A built-in chain."`
	Policy string `salt:"policy,required" help:"ACCEPT or DROP."`
}

func (a policyArgs) Validate() error {
	return errors.Join(a.in(a.Chain).validate(), hostcmd.Word("policy", a.Policy))
}

func setPolicy(ctx context.Context, c *modules.Call, a policyArgs) (modules.Decision, error) {
	found, err := a.in(a.Chain).find(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	subject := fmt.Sprintf("iptables default policy for chain %s on table %s for %s", a.Chain, a.Table, a.Family)
	ch := change{settled: subject + " already set to " + a.Policy, predicted: subject + " needs to be set to " + a.Policy,
		done: fmt.Sprintf("Set default policy for %s to %s family %s", a.Chain, a.Policy, a.Family), failure: "Failed to set iptables default policy"}
	if policy := strings.ToUpper(a.Policy); found == nil || found.policy != policy {
		ch.script = a.in(a.Chain).script("-P", policy)
	}
	return a.decide(ctx, c, a.Chain, ch)
}

type flushArgs struct {
	stateArgs
	Chain string `salt:"chain" help:"The chain. The default is all of the table's."`
}

func (a flushArgs) Validate() error { return a.in(cmp.Or(a.Chain, "all")).validate() }

func flush(ctx context.Context, c *modules.Call, a flushArgs) (modules.Decision, error) {
	where := fmt.Sprintf("iptables rules in %s table %s chain %s family", a.Table, a.Chain, a.Family)
	return a.decide(ctx, c, a.Chain, change{script: a.in(a.Chain).script("-F"), predicted: where + " needs to be flushed", done: "Flush " + where, failure: "Failed to flush iptables rules"})
}

// ruleList is the argument rules.
type ruleList []*modules.Map

func (l *ruleList) DecodeArg(v modules.Value, _ modules.Origin) error {
	list, isList := v.(*modules.List)
	if !isList {
		return errors.New("expected a list of rules")
	}
	for _, item := range list.Items {
		rule, err := signature.Map(item)
		if err != nil {
			return err
		}
		*l = append(*l, rule)
	}
	return nil
}

type ruleArgs struct {
	stateArgs
	Chain    string       `salt:"chain" help:"The chain."`
	Position *int         `salt:"position" help:"For insert, the rule's number; a negative one counts from the end. For delete, the number of the rule to delete on every run."`
	Rules    ruleList     `salt:"rules" help:"Several rules, each with the arguments of this state."`
	Options  *modules.Map `salt:",kwargs" help:"The rule: each long option of iptables, and if, of, connstate, match and jump. A value that begins with ! is negated."`
}

func (a ruleArgs) Validate() error {
	if a.Rules != nil {
		return nil
	}
	_, err := buildRule(a.Options)
	return errors.Join(a.in(a.Chain).validate(), err)
}

// operation is "append", "insert" or "delete".
type operation string

func (v operation) decide(ctx context.Context, c *modules.Call, a ruleArgs) (modules.Decision, error) {
	if a.Rules != nil {
		return v.decideAll(ctx, c, a)
	}
	rule, _ := buildRule(a.Options) // Validate has built it
	p, command, words, exists := a.in(a.Chain), "-"+strings.ToUpper(string(v[:1])), rule, true
	var err error
	if v == "delete" && a.Position != nil {
		words = []string{strconv.Itoa(*a.Position)}
	} else if exists, err = p.has(ctx, c, rule); err != nil {
		return modules.Decision{}, err
	}
	if v == "insert" && a.Position != nil && !exists {
		number, err := p.insertion(ctx, c, *a.Position)
		if err != nil {
			return modules.Decision{}, err
		}
		words = append([]string{number}, rule...)
	}
	subject, line := "iptables rule for "+a.Name, a.Family.program()+" "+display(p.words(command, words...))
	ch := change{settled: fmt.Sprintf("%s already set (%s) for %s", subject, line, a.Family), predicted: fmt.Sprintf("%s needs to be set (%s) for %s", subject, line, a.Family),
		done: fmt.Sprintf("Set %s to: %s for %s", subject, line, a.Family), failure: "Failed to set " + subject + ".\nAttempted rule was " + line}
	if v == "delete" {
		ch = change{settled: fmt.Sprintf("%s already absent for %s (%s)", subject, a.Family, line), predicted: fmt.Sprintf("%s needs to be deleted for %s (%s)", subject, a.Family, line),
			done: "Delete " + subject + " " + line, failure: "Failed to delete " + subject + ".\nAttempted rule was " + line}
	}
	if exists == (v == "delete") {
		ch.script = p.script(command, words...)
	}
	if exists && v == "delete" && a.Position == nil {
		ch.script += "[ $? = 0 ] || exit\nwhile " + shell.Join(append([]string{a.Family.program()}, p.words(command, words...)...)...) + " 2>/dev/null; do :; done # its copies"
	}
	return a.decide(ctx, c, a.Chain, ch)
}

// decideAll treats each of the rules as a state of its own, with this one's table, family and save as its defaults.
func (v operation) decideAll(ctx context.Context, c *modules.Call, a ruleArgs) (modules.Decision, error) {
	var states []modules.BoundState
	var comments []string
	var failure error
	pending := false
	for _, rule := range a.Rules {
		args := modules.MapOf("name", a.Name, "table", a.Table, "family", string(a.Family), "chain", a.Chain, "save", cmp.Or(a.Save.path, strconv.FormatBool(a.Save.on)))
		value.Update(args, rule)
		state, err := c.Registry.Bind("iptables."+string(v), args)
		if err != nil {
			return modules.Decision{}, err
		}
		// It goes on after an error, so that the look-ahead learns every rule's probe.
		d, err := state.Decide(ctx, c)
		states, comments, failure, pending = append(states, state), append(comments, d.Comment), cmp.Or(failure, err), pending || d.Act != nil
	}
	decision := modules.Decision{Outcome: modules.Outcome{Comment: strings.Join(comments, "\n")}}
	if pending {
		decision.Act = func(ctx context.Context) (modules.Outcome, error) { return applyAll(ctx, c, states) }
	}
	return decision, failure
}

func applyAll(ctx context.Context, c *modules.Call, states []modules.BoundState) (all modules.Outcome, _ error) {
	changed := value.NewList()
	for _, state := range states {
		d, err := state.Decide(ctx, c)
		outcome, err := hostcmd.Perform(ctx, d, err)
		if name, found := outcome.Changes.Get("locale"); found {
			changed.Append(name)
			all.Changes = modules.MapOf("locale", changed)
		}
		if err != nil {
			return all, err
		}
		all.Comment = strings.TrimSpace(all.Comment + "\n" + outcome.Comment)
	}
	return all, nil
}

func registerStates(r *modules.Registry) {
	for v, help := range map[operation]string{"append": "Makes sure that a chain has a rule. A new one goes last.",
		"insert": "Makes sure that a chain has a rule. A new one goes first, or at position.", "delete": "Makes sure that a chain does not have a rule."} {
		modules.AddState(r, modules.State[ruleArgs]{Name: "iptables." + string(v), Help: help, Undo: undoSaved, Decide: v.decide})
	}
	modules.AddState(r, modules.State[chainArgs]{Name: "iptables.chain_present", Help: "Makes sure that a chain exists.", Undo: undoSaved, Decide: chainPresent})
	modules.AddState(r, modules.State[chainArgs]{Name: "iptables.chain_absent", Help: "Makes sure that a chain does not exist. No rule may jump to it.", Undo: undoSaved, Decide: chainAbsent})
	modules.AddState(r, modules.State[policyArgs]{Name: "iptables.set_policy", Help: "Makes sure of what happens to packets that no rule of a chain decides.", Undo: undoSaved, Decide: setPolicy})
	modules.AddState(r, modules.State[flushArgs]{Name: "iptables.flush", Help: "Deletes the rules of a chain or table, on every run.", Undo: undoSaved, Decide: flush})
}
