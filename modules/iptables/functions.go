package iptables

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type inFamily struct {
	Family family `salt:"family" default:"ipv4" help:"ipv4 or ipv6."`
}

type inChain struct {
	Table string `salt:"table" default:"filter" help:"The table."`
	Chain string `salt:"chain" help:"The chain."`
}

func (a inChain) Validate() error { return a.of("").validate() }

func (a inChain) of(f family) place { return place{f, a.Table, a.Chain} }

type chainFunctionArgs struct {
	inChain
	inFamily
}

type ruleFunctionArgs struct {
	inChain
	Rule ruleText `salt:"rule,required" help:"The rule, as iptables takes it after the chain."`
	inFamily
}

type positionArgs struct {
	inChain
	Position int      `salt:"position" help:"The rule's number."`
	Rule     ruleText `salt:"rule" help:"The rule, as iptables takes it after the chain."`
	inFamily
}

type savedArgs struct {
	File string `salt:"conf_file,alias=filename" help:"The file. The default is the one that the system loads at boot."`
	inFamily
}

func (a savedArgs) read(ctx context.Context, c *modules.Call) (ruleset, error) {
	path, err := a.Family.savedFile(ctx, c, a.File)
	if err != nil {
		return nil, err
	}
	text, err := hostfile.ReadText(ctx, c, path)
	return parseRuleset(text), err
}

var longNames = map[string]string{"A": "append", "p": "protocol", "s": "source", "d": "destination", "j": "jump", "g": "goto", "i": "in-interface", "o": "out-interface",
	"m": "match", "f": "fragment", "dport": "destination_port", "sport": "source_port", "dports": "destination-ports", "sports": "source-ports"}

// describeRule returns each option's values, by Salt's names.
func describeRule(line string) (*modules.Map, error) {
	words, err := shell.Split(line)
	options := modules.MapOf()
	for i := 0; i < len(words); {
		var values []string
		if words[i] == "!" && i+1 < len(words) {
			values, i = []string{"!"}, i+1
		}
		name := strings.TrimLeft(words[i], "-")
		for i++; i < len(words) && words[i] != "!" && (!strings.HasPrefix(words[i], "-") || (name == "comment" && values == nil)); i++ {
			values = append(values, words[i])
		}
		name = cmp.Or(longNames[name], name)
		earlier, found := options.Get(name)
		if !found {
			earlier = value.NewList()
			options.Set(name, earlier)
		}
		earlier.(*modules.List).Append(strings.Join(values, " "))
	}
	options.Delete("append")
	return options, err
}

func (r ruleset) describe() (*modules.Map, error) {
	tables := modules.MapOf()
	for _, t := range r {
		chains := modules.MapOf()
		for _, ch := range t.chains {
			rules, byComment := value.NewList(), modules.MapOf()
			for _, line := range ch.rules {
				rule, err := describeRule(line)
				if err != nil {
					return nil, err
				}
				if comment, found := value.Traverse(rule, "comment:0", ":"); found {
					byComment.Set(comment, rule)
				}
				rules.Append(rule)
			}
			chains.Set(ch.name, modules.MapOf("policy", ch.policy, "packet count", ch.packets, "byte count", ch.bytes, "rules", rules, "rules_comment", byComment))
		}
		tables.Set(t.name, chains)
	}
	return tables, nil
}

func policyOf(ch *chain) modules.Value {
	if ch == nil {
		return nil
	}
	return ch.policy
}

type buildArgs struct {
	Table    string `salt:"table" default:"filter" help:"The table."`
	Chain    string `salt:"chain" help:"The chain."`
	Command  string `salt:"command" help:"A command such as A or insert."`
	Position string `salt:"position" help:"The rule's number."`
	Full     bool   `salt:"full" help:"Return a whole command line."`
	inFamily
	Options *modules.Map `salt:",kwargs" help:"The rule, as in the state iptables.append."`
}

func build(_ context.Context, _ *modules.Call, a buildArgs) (modules.Value, error) {
	rule, err := buildRule(a.Options)
	if !a.Full || err != nil {
		return display(rule), err
	}
	if a.Chain == "" || a.Command == "" {
		return nil, errors.New("A full rule needs chain and command")
	}
	command := strings.Repeat("-", min(len(a.Command), 2)) + a.Command
	return a.Family.program() + " " + display(place{a.Family, a.Table, a.Chain}.words(command, append(client.If(a.Position != "", a.Position), rule...)...)), nil
}

func add[A any](r *modules.Registry, name, help string, run func(context.Context, *modules.Call, A) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "iptables." + name, Help: help}, run)
}

func addChange[A any](r *modules.Registry, name, help string, run func(context.Context, *modules.Call, A) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "iptables." + name, Help: help, Undo: undoRules}, run)
}

func (p place) do(ctx context.Context, c *modules.Call, command string, rest ...string) error {
	return p.run(ctx, c, p.family.program()+" "+command+" failed", p.script(command, rest...))
}

func registerFunctions(r *modules.Registry) {
	registerQueries(r)
	add(r, "build_rule", "Returns the text of a rule.", build)
	addChange(r, "append", "Adds a rule at a chain's end. Returns false if the chain has it.", func(ctx context.Context, c *modules.Call, a ruleFunctionArgs) (modules.Value, error) {
		if has, err := a.of(a.Family).has(ctx, c, a.Rule); has || err != nil {
			return false, err
		}
		return true, a.of(a.Family).do(ctx, c, "-A", a.Rule...)
	})
	addChange(r, "insert", "Adds a rule at a position. Returns false if the chain has it.", func(ctx context.Context, c *modules.Call, a positionArgs) (modules.Value, error) {
		if len(a.Rule) == 0 {
			return nil, errors.New("Rule needs to be specified")
		}
		if has, err := a.of(a.Family).has(ctx, c, a.Rule); has || err != nil {
			return false, err
		}
		number, err := a.of(a.Family).insertion(ctx, c, a.Position)
		if err != nil {
			return nil, err
		}
		return "", a.of(a.Family).do(ctx, c, "-I", append([]string{number}, a.Rule...)...)
	})
	addChange(r, "delete", "Deletes a rule, by its text or its position.", func(ctx context.Context, c *modules.Call, a positionArgs) (modules.Value, error) {
		if (a.Position != 0) == (len(a.Rule) > 0) {
			return nil, errors.New("Only specify a position or a rule, not both")
		}
		return "", a.of(a.Family).do(ctx, c, "-D", append(client.If(a.Position != 0, value.Str(a.Position)), a.Rule...)...)
	})
	addChange(r, "new_chain", "Creates a chain.", func(ctx context.Context, c *modules.Call, a chainFunctionArgs) (modules.Value, error) {
		return true, a.of(a.Family).do(ctx, c, "-N")
	})
	addChange(r, "delete_chain", "Deletes an empty chain.", func(ctx context.Context, c *modules.Call, a chainFunctionArgs) (modules.Value, error) {
		return true, a.of(a.Family).do(ctx, c, "-X")
	})
	addChange(r, "flush", "Deletes the rules of a chain or table.", func(ctx context.Context, c *modules.Call, a struct {
		Table string `salt:"table" default:"filter" help:"The table."`
		Chain string `salt:"chain" help:"The chain. The default is all of the table's."`
		inFamily
	}) (modules.Value, error) {
		return "", place{a.Family, a.Table, a.Chain}.do(ctx, c, "-F")
	})
	addChange(r, "set_policy", "Sets a built-in chain's policy.", func(ctx context.Context, c *modules.Call, a struct {
		inChain
		Policy string `salt:"policy,required" help:"ACCEPT or DROP."`
		inFamily
	}) (modules.Value, error) {
		return "", a.of(a.Family).do(ctx, c, "-P", a.Policy)
	})
	lookup.Add(r, modules.Function[savedArgs]{Name: "iptables.save", Help: "Saves the rules in force to a file.", Undo: "the file"}, func(ctx context.Context, c *modules.Call, a savedArgs) (modules.Value, error) {
		path, err := a.Family.save(ctx, c, a.File)
		return `Wrote 1 lines to "` + path + `"`, err
	})
}

func registerQueries(r *modules.Registry) {
	add(r, "version", "Returns the version of iptables.", func(ctx context.Context, c *modules.Call, a inFamily) (modules.Value, error) {
		text, err := client.Read(ctx, c, modules.Probe{Name: "iptables.version", Script: client.Command(a.Family.program(), "--version")})
		return append(strings.Fields(text), "", "")[1], err
	})
	add(r, "check", "Tells whether a chain has a rule.", func(ctx context.Context, c *modules.Call, a ruleFunctionArgs) (modules.Value, error) {
		return a.of(a.Family).has(ctx, c, a.Rule)
	})
	add(r, "check_chain", "Tells whether a chain exists.", func(ctx context.Context, c *modules.Call, a chainFunctionArgs) (modules.Value, error) {
		found, err := a.of(a.Family).find(ctx, c)
		return found != nil, err
	})
	add(r, "get_policy", "Returns a chain's policy, or None.", func(ctx context.Context, c *modules.Call, a chainFunctionArgs) (modules.Value, error) {
		found, err := a.of(a.Family).find(ctx, c)
		return policyOf(found), err
	})
	add(r, "get_saved_policy", "Returns a chain's saved policy, or None.", func(ctx context.Context, c *modules.Call, a struct {
		inChain
		savedArgs
	}) (modules.Value, error) {
		saved, err := a.read(ctx, c)
		return policyOf(saved.find(a.of(a.Family))), err
	})
	add(r, "get_rules", "Returns the rules in force, by table and chain.", func(ctx context.Context, c *modules.Call, a inFamily) (modules.Value, error) {
		text, err := a.Family.listing(ctx, c)
		if err = cmp.Or(err, checkListed(text, "")); err != nil {
			return nil, err
		}
		return parseRuleset(text).describe()
	})
	add(r, "get_saved_rules", "Returns the saved rules, by table and chain.", func(ctx context.Context, c *modules.Call, a savedArgs) (modules.Value, error) {
		saved, err := a.read(ctx, c)
		if err != nil {
			return nil, err
		}
		return saved.describe()
	})
}
