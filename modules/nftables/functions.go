package nftables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type tableFunctionArgs struct {
	Table string `salt:"table,required" help:"The table."`
	inFamily
}

func (a tableFunctionArgs) Validate() error { return checkNames(a.Table) }

func (a tableFunctionArgs) place() place { return place{a.Family, a.Table, ""} }

type inChain struct {
	inTable
	Chain string `salt:"chain,required" help:"The chain."`
}

func (a inChain) Validate() error { return checkNames(a.Table, a.Chain) }

type chainFunctionArgs struct {
	inChain
	inFamily
}

func (a chainFunctionArgs) place() place { return place{a.Family, a.Table, a.Chain} }

// ruleText is one rule in nft's language.
type ruleText string

func (r *ruleText) DecodeArg(v modules.Value, _ modules.Origin) error {
	*r = ruleText(strings.TrimSpace(value.Str(v)))
	return decide.OneLine("the rule", string(*r), ";#")
}

type ruleFunctionArgs struct {
	inChain
	Rule ruleText `salt:"rule,required" help:"The rule, in nft's language."`
	inFamily
}

func (a ruleFunctionArgs) handles(ctx context.Context, c *modules.Call) ([]string, error) {
	found, err := place{a.Family, a.Table, a.Chain}.find(ctx, c)
	return found.handlesOf(string(a.Rule)), err
}

type positionArgs struct {
	inChain
	Position int      `salt:"position" help:"A rule's handle."`
	Rule     ruleText `salt:"rule" help:"The rule, in nft's language."`
	inFamily
}

type newChainArgs struct {
	inChain
	hookArgs
	inFamily
}

func (a newChainArgs) Validate() error { return errors.Join(a.inChain.Validate(), a.check()) }

type policyFunctionArgs struct {
	inChain
	Policy string `salt:"policy,required" help:"accept or drop."`
	inFamily
}

func (a policyFunctionArgs) Validate() error {
	return errors.Join(a.inChain.Validate(), checkPolicy(a.Policy))
}

type flushFunctionArgs struct {
	inTable
	Chain string `salt:"chain" help:"The chain. The default is all of the table's."`
	inFamily
}

func (a flushFunctionArgs) Validate() error { return checkNames(a.Table, cmp.Or(a.Chain, a.Table)) }

func add[A any](r *modules.Registry, name, help string, run func(context.Context, *modules.Call, A) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "nftables." + name, Help: help}, run)
}

// addChange adds a function whose result, as in Salt, is false if there was nothing to do.
func addChange[A any](r *modules.Registry, name, help string, plan func(context.Context, *modules.Call, A) (change, error)) {
	lookup.Add(r, modules.Function[A]{Name: "nftables." + name, Help: help, Undo: undoTable}, func(ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
		ch, err := plan(ctx, c, a)
		if err != nil || ch.commands == nil {
			return modules.MapOf("comment", ch.settled, "result", false), err
		}
		return modules.MapOf("comment", ch.done, "result", true), ch.run(ctx, c)
	})
}

func existence(what string, exists bool) *modules.Map {
	return modules.MapOf("comment", what+map[bool]string{true: " exists", false: " does not exist"}[exists], "result", exists)
}

func exists[A interface{ place() place }](ctx context.Context, c *modules.Call, a A) (modules.Value, error) {
	found, err := a.place().find(ctx, c)
	return existence(fmt.Sprintf("The %s %s", a.place().noun(), a.place()), found != nil), err
}

func registerFunctions(r *modules.Registry) {
	registerQueries(r)
	addChange(r, "new_table", "Creates a table.", func(ctx context.Context, c *modules.Call, a tableFunctionArgs) (change, error) {
		return a.place().create(ctx, c, hookArgs{})
	})
	addChange(r, "delete_table", "Deletes a table.", func(ctx context.Context, c *modules.Call, a tableFunctionArgs) (change, error) {
		return a.place().remove(ctx, c)
	})
	addChange(r, "new_chain", "Creates a chain.", func(ctx context.Context, c *modules.Call, a newChainArgs) (change, error) {
		return place{a.Family, a.Table, a.Chain}.create(ctx, c, a.hookArgs)
	})
	addChange(r, "delete_chain", "Deletes a chain with its rules.", func(ctx context.Context, c *modules.Call, a chainFunctionArgs) (change, error) {
		return a.place().remove(ctx, c)
	})
	addChange(r, "flush", "Deletes the rules of a chain or table.", func(ctx context.Context, c *modules.Call, a flushFunctionArgs) (change, error) {
		return place{a.Family, a.Table, a.Chain}.flush(ctx, c, true)
	})
	addChange(r, "append", "Adds a rule at a chain's end.", func(ctx context.Context, c *modules.Call, a ruleFunctionArgs) (change, error) {
		return place{a.Family, a.Table, a.Chain}.edit(ctx, c, edit{command: "add", name: a.Chain, rule: string(a.Rule)})
	})
	for command, help := range map[string]string{"insert": "Adds a rule at a chain's start, or before position.", "delete": "Deletes a rule, by its text or its handle."} {
		addChange(r, command, help, func(ctx context.Context, c *modules.Call, a positionArgs) (change, error) {
			if a.Rule == "" && (command == "insert" || a.Position == 0) {
				return change{}, errors.New("Rule needs to be specified")
			}
			return place{a.Family, a.Table, a.Chain}.edit(ctx, c, edit{command: command, name: a.Chain, rule: string(a.Rule), handle: a.Position})
		})
	}
	setPolicy := modules.Function[policyFunctionArgs]{Name: "nftables.set_policy", Help: "Sets the policy of a chain with a hook.", Undo: undoTable}
	lookup.Add(r, setPolicy, func(ctx context.Context, c *modules.Call, a policyFunctionArgs) (modules.Value, error) {
		ch, err := place{a.Family, a.Table, a.Chain}.setPolicy(ctx, c, a.Policy)
		if err != nil || ch.commands == nil {
			return true, err
		}
		return true, ch.run(ctx, c)
	})
	add(r, "save", "Saves the ruleset of all families, and returns it.", func(ctx context.Context, c *modules.Call, a struct {
		File string `salt:"filename" help:"The file. The default is Salt's /etc/nftables, which no system loads at boot."`
		inFamily
	}) (modules.Value, error) {
		return save(ctx, c, a.File)
	})
}

func list(ctx context.Context, c *modules.Call, f family, options ...string) (string, error) {
	return client.Read(ctx, c, modules.Probe{Name: "nftables.list", Script: client.Command("nft", append(options, "--numeric", "list", "ruleset", f.nft())...)})
}

func listJSON(ctx context.Context, c *modules.Call, a inFamily) (modules.Value, error) {
	text, err := list(ctx, c, a.Family, "--json")
	if err != nil {
		return nil, err
	}
	document, err := value.ParseJSON([]byte(text))
	objects, _ := value.Traverse(document, "nftables", ":")
	return objects, err
}

func registerQueries(r *modules.Registry) {
	add(r, "check_table", "Tells whether a table exists.", exists[tableFunctionArgs])
	add(r, "check_chain", "Tells whether a chain exists.", exists[chainFunctionArgs])
	add(r, "check", "Tells whether a chain has a rule.", func(ctx context.Context, c *modules.Call, a ruleFunctionArgs) (modules.Value, error) {
		handles, err := a.handles(ctx, c)
		return existence("The rule "+string(a.Rule), handles != nil), err
	})
	add(r, "get_rule_handle", "Returns a rule's handle.", func(ctx context.Context, c *modules.Call, a ruleFunctionArgs) (modules.Value, error) {
		handles, err := a.handles(ctx, c)
		if handles == nil {
			return existence("The rule "+string(a.Rule), false), err
		}
		return modules.MapOf("result", true, "handle", handles[0]), err
	})
	add(r, "get_policy", "Returns a chain's policy, or None.", func(ctx context.Context, c *modules.Call, a chainFunctionArgs) (modules.Value, error) {
		found, err := a.place().find(ctx, c)
		if found == nil || found.policy == "" {
			return nil, err
		}
		return found.policy, err
	})
	add(r, "get_rules_json", "Returns a family's objects, as nft's JSON has them.", listJSON)
	add(r, "list_tables", "Returns a family's tables.", func(ctx context.Context, c *modules.Call, a inFamily) (modules.Value, error) {
		objects, err := listJSON(ctx, c, a)
		tables := value.NewList()
		for _, object := range value.Listed(objects) {
			if table, found := value.Traverse(object, "table", ":"); found {
				tables.Append(table)
			}
		}
		return tables, err
	})
	add(r, "get_rules", "Returns the text of each of a family's tables.", func(ctx context.Context, c *modules.Call, a inFamily) (modules.Value, error) {
		text, err := list(ctx, c, a.Family)
		tables := value.NewList()
		for table := range strings.SplitAfterSeq(text, "\n}\n") {
			if table != "" {
				tables.Append(strings.TrimSpace(table))
			}
		}
		return tables, err
	})
	add(r, "version", "Returns the version of nft.", func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
		text, err := client.Read(ctx, c, modules.Probe{Name: "nftables.version", Script: client.Command("nft", "--version")})
		return append(strings.Fields(text), "", "")[1], err
	})
	add(r, "build_rule", "Returns the text of a rule, under the key rule.", func(_ context.Context, _ *modules.Call, a struct {
		inFamily
		ruleOptions
	}) (modules.Value, error) {
		rule, err := a.build(a.Family)
		return modules.MapOf("comment", "Successfully built rule", "rule", rule, "result", true), err
	})
}
