package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory"
	"github.com/sshplan/sshplan/modules"
)

type loopArgs struct {
	Name     string        `salt:"name" help:"The function to call."`
	Expected value.Value   `salt:"expected,required" help:"What its return is compared with."`
	Operator string        `salt:"compare_operator" default:"eq" help:"eq, ne, lt, le, gt, ge, contains, is_, is_not, data.subdict_match, or a function that takes both."`
	Timeout  time.Duration `salt:"timeout" default:"60" help:"For how long new attempts start. A resume counts it afresh."`
	Period   time.Duration `salt:"period" default:"1" help:"The wait between attempts."`
	InitWait time.Duration `salt:"init_wait" help:"The wait before the first."`
	Args     value.Value   `salt:"args" help:"The function's arguments by position, as a list."`
	Kwargs   *value.Map    `salt:"kwargs" help:"Its arguments by name."`
}

func addLoop(r *modules.Registry) {
	r.SetTraits("loop", modules.Traits{CallsFunctions: true})
	modules.AddState(r, modules.State[loopArgs]{Name: "loop.until_no_eval", Help: "Call a function again and again, until it returns what is expected.", Decide: decideLoop})
}

func (a *loopArgs) Validate() error {
	if _, isList := a.Args.(*value.List); !isList && a.Args != nil {
		return fmt.Errorf("'args' must be a list, not a %s", value.TypeName(a.Args))
	}
	if comparisons[a.Operator] == nil && !strings.Contains(a.Operator, ".") {
		return fmt.Errorf("Invalid operator \"%s\" supplied.", a.Operator)
	}
	return nil
}

func (a loopArgs) args() modules.Args {
	positional, _ := a.Args.(*value.List)
	return modules.Args{Positional: positional, Named: a.Kwargs}
}

// Forwards tells the job whose arguments these are, as some may be secret.
func (a loopArgs) Forwards(*modules.Registry) []signature.Forward {
	return []signature.Forward{{Name: a.Name, Positional: a.args().Positional, Named: a.Kwargs}}
}

func decideLoop(_ context.Context, c *modules.Call, a loopArgs) (modules.Decision, error) {
	declared, err := c.Registry.Function(a.Name)
	if err == nil {
		err = declared.Check(a.args().Positional, a.Kwargs)
	}
	if err == nil && comparisons[a.Operator] == nil {
		_, err = c.Registry.Function(a.Operator)
	}
	return modules.Decision{
		Outcome: modules.Outcome{Comment: fmt.Sprintf("Would have waited for \"%s\" to produce \"%s\".", a.Name, value.Str(a.Expected))},
		Act:     func(ctx context.Context) (modules.Outcome, error) { return a.loop(ctx, c) },
	}, err
}

// loop records each wait and whether an attempt followed it, so that a resume plays back just as many, at once.
func (a loopArgs) loop(ctx context.Context, c *modules.Call) (modules.Outcome, error) {
	f := call.Of(c)
	deadline := time.Now().Add(a.InitWait + a.Timeout)
	for attempts, wait, last := 0, a.InitWait, value.Value(nil); ; wait = a.Period {
		goesOn, err := f.Host.Scope().Waited(func() (bool, error) {
			err := f.Session.Pause(ctx, min(wait, time.Until(deadline)))
			return attempts == 0 || time.Now().Before(deadline), err
		})
		if err != nil {
			return modules.Outcome{}, err
		}
		if !goesOn {
			return modules.Outcome{}, modules.Failf("Call did not produce the expected result after %d attempts. It last returned %.500s", attempts, value.Repr(last))
		}
		attempts++
		ret, err := c.Run(ctx, a.Name, a.args())
		if err != nil {
			return modules.Outcome{}, fmt.Errorf("%s failed: %w", a.Name, err)
		}
		last = ret.Value
		if met, err := a.isMet(ctx, c, last); err != nil || met {
			return modules.Outcome{Comment: fmt.Sprintf("Call provided the expected results in %d attempts", attempts)}, err
		}
	}
}

func (a loopArgs) isMet(ctx context.Context, c *modules.Call, returned value.Value) (bool, error) {
	if compare := comparisons[a.Operator]; compare != nil {
		return compare(returned, a.Expected)
	}
	ret, err := c.Run(ctx, a.Operator, modules.Args{Positional: value.NewList(returned, a.Expected)})
	return value.Truth(ret.Value), err
}

type comparison func(returned, expected value.Value) (bool, error)

var comparisons = map[string]comparison{
	"eq": equal(true), "is_": equal(true), "ne": equal(false), "is_not": equal(false),
	"lt": ordered(-1, -1), "le": ordered(-1, 0), "ge": ordered(0, 1), "gt": ordered(1, 1),
	"contains": contains, "data.subdict_match": matchesPart,
}

func equal(wanted bool) comparison {
	return func(returned, expected value.Value) (bool, error) {
		return value.Equal(returned, expected) == wanted, nil
	}
}

func ordered(least, most int) comparison {
	return func(returned, expected value.Value) (bool, error) {
		order, areNumbers := value.CompareNumbers(returned, expected)
		if left, isText := returned.(string); isText && value.TypeName(expected) == "str" {
			order = cmp.Compare(left, value.Str(expected))
		} else if !areNumbers {
			return false, fmt.Errorf("the function's %s cannot be compared with a %s", value.TypeName(returned), value.TypeName(expected))
		}
		return least <= order && order <= most, nil
	}
}

func contains(returned, expected value.Value) (bool, error) {
	switch returned := returned.(type) {
	case string:
		return strings.Contains(returned, value.Str(expected)), nil
	case *value.Map:
		return returned.Has(expected), nil
	case *value.List:
		return slices.ContainsFunc(returned.Items, func(item value.Value) bool { return value.Equal(item, expected) }), nil
	}
	return false, fmt.Errorf("the function's %s contains nothing", value.TypeName(returned))
}

// matchesPart reads "path:glob" as a target by grains does.
func matchesPart(returned, expected value.Value) (bool, error) {
	target, err := (*inventory.Inventory)(nil).ParseTarget("value:"+value.Str(expected), "grain")
	if err != nil {
		return false, err
	}
	return target.Match(context.Background(), &inventory.Host{Grains: value.MapOf("value", returned)}, inventory.Facts{})
}
