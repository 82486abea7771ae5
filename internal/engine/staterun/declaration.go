package staterun

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// commonArgs are the arguments that the engine takes for every state.
type commonArgs struct {
	Onlyif       conditions `salt:"onlyif"`
	Unless       conditions `salt:"unless"`
	Creates      []string   `salt:"creates"`
	CheckCmd     []string   `salt:"check_cmd"`
	Retry        *retry     `salt:"retry"`
	Failhard     bool       `salt:"failhard"`
	Saltenv      string     `salt:"saltenv"`
	ReloadGrains bool       `salt:"reload_grains"`
	ReloadPillar bool       `salt:"reload_pillar"`
	NotForGuards []string   `salt:"cmd_opts_exclude"`
	Local        bool       `salt:"local"`
	OnfailStop   bool       `salt:"onfail_stop" default:"true"`

	Aggregate aggregateArg `salt:"aggregate"`
}

// The ignored ones change how Salt's agent goes about a state, and not what comes of it.
var commonSignature = signature.New(reflect.TypeFor[commonArgs](), "a state", nil, "", []string{"reload_modules", "force_reload_modules", "parallel", "fire_event", "runas_password"})

// guardOptions are the arguments of a state that its guards run with, as in Salt's State._run_check.
var guardOptions = []string{"cwd", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell"}

// unsupported are arguments of Salt's for which no near name should be offered.
var unsupported = []string{"fail_function", "roster"}

// otherKeywords are offered for a misspelt argument, beside the state's own.
var otherKeywords = strings.Fields(`onlyif unless creates check_cmd retry failhard onfail_stop order names require require_in require_any
	watch watch_in watch_any onchanges onchanges_in onchanges_any onfail onfail_in onfail_any onfail_all prereq prereq_in listen listen_in use use_in`)

// Declaration is a state with its arguments read.
type Declaration struct {
	// Name is that of the state function, such as "pkg.installed".
	Name   string
	Traits modules.Traits
	// Step is set for a step, even an invalid one, and Bound for any other state.
	Step  Step
	Bound modules.BoundState
	// Own holds the arguments that are the state function's.
	Own *value.Map
	// Invalid is why the state cannot be called, and Exists whether there is such a state function at all.
	Invalid *diag.Diagnostic
	Exists  bool
	// Unknown holds the arguments that the state does not have, which are left out of Own.
	Unknown         diag.List
	Failhard, Local bool
	// HasSlots is set if the arguments are known only when the state runs.
	HasSlots bool

	onlyif, unless             conditions
	creates, checkCmd          []string
	guardOptions               *value.Map
	retry                      *retry
	reloadGrains, reloadPillar bool
	mendsFailure               bool
	saltenv, umask             string
	templates                  call.Templates
	aggregate                  aggregateArg
	variables                  *value.Map // see variables.go
}

func declare(j *job.Job, state *sls.State) Declaration {
	registry := j.Registry
	d := Declaration{Name: state.Module + "." + state.Function, saltenv: cmp.Or(state.Saltenv, "base")}
	d.Traits = registry.Traits(d.Name)
	declared, err := registry.State(d.Name)
	if d.Exists = err == nil; !d.Exists {
		d.Invalid = diag.Errorf(state.Origin, "State '%s' was not found in SLS '%s': %v", d.Name, state.SLS, err)
		d.Invalid.Code, d.Invalid.Name = diag.NoSuchState, d.Name
		d.Failhard = value.Truth(get(state.Args, "failhard"))
		return d
	}
	var common commonArgs
	given := d.sortArguments(j.Tree, state.Args, declared)
	commonErr := commonSignature.Decode(&common, nil, given)
	d.onlyif, d.unless, d.creates, d.checkCmd = common.Onlyif, common.Unless, common.Creates, common.CheckCmd
	d.checkSlots(registry, given)
	if err = cmp.Or(commonErr, d.bind(registry, declared, state.Args)); err != nil {
		d.Invalid = diag.Locate(err, state.Origin)
	}
	d.retry, d.Failhard, d.Local, d.mendsFailure = common.Retry, common.Failhard, common.Local, commonErr == nil && !common.OnfailStop
	d.aggregate = common.Aggregate
	d.reloadGrains, d.reloadPillar, d.saltenv = common.ReloadGrains, common.ReloadPillar, cmp.Or(common.Saltenv, d.saltenv)
	for _, option := range common.NotForGuards {
		if d.guardOptions != nil {
			d.guardOptions.Delete(option)
		}
	}
	return d
}

// bind reads the state's own arguments, into Step or Bound.
func (d *Declaration) bind(registry *modules.Registry, declared *modules.Signature, args *value.Map) (err error) {
	if isStep := signature.Implements[Step](declared); isStep && d.HasSlots {
		d.Step, err = decodeLate(declared, d.Own)
		return err
	} else if isStep {
		d.Step, err = signature.DecodeAs[Step](declared, nil, d.Own)
		return err
	}
	wrap, err := d.takeSurroundings(registry, declared, args)
	switch {
	case err != nil:
	case d.HasSlots:
		d.Bound = bindLate(registry, d.Name, d.Own)
	default:
		d.Bound, err = registry.Bind(d.Name, d.Own)
	}
	if wrap != nil {
		d.Bound = withWrappedActions(d.Bound, wrap, d.umask)
	}
	return err
}

// Guarded reports whether a guard can keep the state from running.
func (d *Declaration) Guarded() bool { return len(d.onlyif)+len(d.unless)+len(d.creates) > 0 }

// sortArguments parts a state's arguments into its own, its guards' and unknown ones. It returns the common ones.
func (d *Declaration) sortArguments(tree *sls.Tree, args *value.Map, declared *modules.Signature) (common *value.Map) {
	d.Own, common = value.NewMap(), value.NewMap()
	if args.Has("onlyif") || args.Has("unless") {
		d.guardOptions = value.NewMap()
	}
	for key, arg := range args.All() {
		name := value.Str(key)
		put := func(into *value.Map) { into.SetAt(key, arg, args.KeyOrigin(key), args.Origin(key)) }
		isCommon := commonSignature.Accepts(name) && (name != "check_cmd" || !declared.Declares(name))
		forGuards := d.guardOptions != nil && slices.Contains(guardOptions, name)
		// Salt gives these two to a state that takes them. "local: true" is also the leave to run in a plan.
		isUsers := d.Traits.UsersCode && declared.Accepts(name) && (!isCommon || name == "aggregate" || name == "local")
		if isCommon && (!isUsers || (name == "local" && arg == true)) {
			put(common)
		}
		// The shell of user.present is the account's, and these would fail every guard.
		noLogin := name == "shell" && slices.Contains([]string{"nologin", "false"}, path.Base(value.Str(arg)))
		if forGuards && arg != nil && !noLogin {
			put(d.guardOptions)
		}
		switch reason, lacks := signature.Unsupported(declared, name, arg); {
		case isUsers:
			put(d.Own)
		case lacks && !followsEmptyContext(args, key, declared):
			if reason != "" {
				d.Unknown = append(d.Unknown, unknownArgument(args.KeyOrigin(key), reason))
			}
		case slices.Contains(unsupported, name) && !declared.Declares(name):
			d.Unknown = append(d.Unknown, unknownArgument(args.KeyOrigin(key), "Salt's argument '"+name+"' is not supported"))
		case declared.Declares(name) || (!isCommon && declared.Accepts(name)):
			put(d.Own)
		case (name == "runas" || name == "umask") && !signature.Implements[Step](declared): // for takeSurroundings
		case !isCommon && (followsEmptyContext(args, key, declared) || d.templateNames(tree, args, name, declared)):
			d.variables = cmp.Or(d.variables, value.NewMap())
			put(d.variables)
		case !isCommon && !forGuards:
			d.Unknown = append(d.Unknown, (*diag.Diagnostic)(declared.Unknown(name, args.KeyOrigin(key), otherKeywords...)))
		}
	}
	d.passVariables(declared)
	return common
}

func unknownArgument(at value.Origin, message string) *diag.Diagnostic {
	return &diag.Diagnostic{Code: diag.UnknownArgument, At: at, Message: message}
}

func get(m *value.Map, key string) value.Value {
	v, _ := m.Get(key)
	return v
}
