package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

const orchestrateRunner = "state.orchestrate"

type orchestrateArgs struct {
	Mods names `salt:"mods,required" help:"The plan's SLS name or path."`
	renderOptions
	Test    bool        `salt:"test" help:"Only predict the changes."`
	Exclude value.Value `salt:"exclude" help:"SLS names to leave out, or a list of 'sls:' and 'id:' entries."`
}

// runPlan runs the job's plan. It returns why that did not compile.
func (j *job) runPlan(ctx context.Context) []string {
	args, err := j.planArgs()
	if err != nil {
		return []string{err.Error()}
	}
	if j.limit != nil && len(j.narrow(ctx, selection{hosts: j.allHosts()}, j.limit).hosts) == 0 {
		return []string{fmt.Sprintf("--limit '%s' matches no host; 'plan hosts' lists them", j.options.Limit)}
	}
	v := j.openVisit(j.controller, visitTerms{tape: j.log.Tape("plan"), privacy: j.privacy})
	defer v.close()
	return v.orchestrate(ctx, args).Errors
}

func (w *workspace) planArgs() (args orchestrateArgs, err error) {
	declared, err := Runners().Function(orchestrateRunner)
	if err != nil {
		return args, err
	}
	err = declared.Decode(&args, w.args.Positional, w.args.Named)
	if isStateFile(w.request.Subject) {
		args.Mods = names{w.request.Subject} // a path may hold a comma
	}
	args.Pillar, args.Test = w.pillar, w.test
	return args, err
}

// orchestrate runs a plan in a visit to the controller.
func (v *visit) orchestrate(ctx context.Context, args orchestrateArgs) result.Return {
	run, err := v.compilePlan(ctx, args)
	if err != nil {
		return result.FromErrors(result.Controller, orchestrateRunner, compileFailure("", "", err).Errors, result.RetcodeError)
	}
	if len(run.States) == 0 {
		v.job.warn(strings.Join(args.Mods, ", ") + " has no steps")
	}
	refusals := append(run.planFaults(), run.refusals()...)
	if len(refusals) == 0 && v.nesting == 0 {
		refusals = v.job.preflight(ctx, run)
	}
	if len(refusals) > 0 {
		return result.FromErrors(result.Controller, orchestrateRunner, refusals, result.RetcodeError)
	}
	return result.FromStates(result.Controller, orchestrateRunner, run.run(ctx))
}

func (v *visit) compilePlan(ctx context.Context, args orchestrateArgs) (*stateRun, error) {
	t := v.newTurn(newView(nil, false), "plan")
	t.view = t.viewWith(args.renderOptions, args.Test)
	compiled, err := t.compile(ctx, sls.Request{SLS: args.Mods, Exclude: args.Exclude})
	if err != nil {
		return nil, err
	}
	return v.newStateRun(t.view, t.scope, compiled.States), nil
}

// planFaults returns what is wrong with the steps themselves.
func (r *stateRun) planFaults() []string {
	var messages []string
	for i := range r.States {
		if err := r.stepFault(i); err != nil {
			if errors.Is(err, r.job.noInventory) {
				return []string{err.Error()} // once, and not as a fault of the file
			}
			messages = append(messages, r.job.withExcerpt(faultsOf(err, r.States[i].Origin)[0]))
		}
	}
	return messages
}

func (r *stateRun) stepFault(i int) error {
	state, d := &r.States[i], &r.declarations[i]
	name := state.Module + "." + state.Function
	switch {
	case state.Module == "cmd" && !d.local && !r.job.options.AllowLocal:
		return fmt.Errorf("'%s' would run %s on this machine. If that is meant, add 'local: true' or pass --allow-local; "+
			"to run it on hosts, use salt.function or 'plan apply'", state.ID, name)
	case !slices.Contains([]string{"salt", "test", "http", "cmd"}, state.Module) && !callsOnlyTests(state, d) && (d.invalid == nil || r.isKnownState(name)):
		return fmt.Errorf("'%s' is a state for hosts (%s), and a plan would run it on this machine. "+
			"Use 'plan apply TARGET %s', or a salt.state step", state.ID, name, strings.TrimSuffix(state.SLS, ".init"))
	case d.invalid != nil:
		return d.invalid
	case state.Module != "salt" || !d.own.Has("tgt"):
	case r.job.noInventory != nil && r.job.offline == nil:
		return r.job.noInventory
	case r.job.noInventory == nil:
		var target targetArg
		_ = target.DecodeArg(get(d.own, "tgt"), d.own.Origin("tgt")) // it was decoded once already
		targetType, _ := cmp.Or(get(d.own, "tgt_type"), get(d.own, "expr_form")).(string)
		if _, err := r.job.parseTarget(target.expression, targetType); err != nil {
			return located(d.own.Origin("tgt"), err)
		}
	}
	return nil
}

// callsOnlyTests reports whether a state is module.run of test.* functions, with which plans pause between steps.
func callsOnlyTests(state *sls.State, d *declaration) bool {
	functions := signature.FunctionKeys(d.own)
	if len(functions) == 0 {
		functions = []string{state.Name}
	}
	return state.Module == "module" && !slices.ContainsFunc(functions, func(name string) bool { return !strings.HasPrefix(name, "test.") })
}

func (r *stateRun) isKnownState(name string) bool {
	_, err := r.job.Registry.State(name)
	return err == nil
}
