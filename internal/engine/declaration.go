package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/suggest"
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
}

// The ignored ones change how Salt's agent goes about a state, and not what comes of it.
var commonSignature = signature.New(reflect.TypeFor[commonArgs](), "a state", nil, "", []string{"reload_modules", "force_reload_modules", "parallel", "aggregate", "fire_event"})

// guardOptions are the arguments of a state that its guards run with, as in Salt's State._run_check.
var guardOptions = []string{"cwd", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell"}

// unsupported are arguments of Salt's for which no near name should be offered.
var unsupported = []string{"onfail_stop", "fail_function", "roster"}

// otherKeywords are offered for a misspelt argument, beside the state's own.
var otherKeywords = strings.Fields(`onlyif unless creates check_cmd retry failhard order names require require_in require_any
	watch watch_in watch_any onchanges onchanges_in onchanges_any onfail onfail_in onfail_any onfail_all prereq prereq_in listen listen_in use use_in`)

// declaration is a state with its arguments read.
type declaration struct {
	modules.BoundState
	onlyif, unless             conditions
	creates, checkCmd          []string
	guardOptions               *value.Map
	retry                      *retry
	failhard, local            bool
	reloadGrains, reloadPillar bool
	saltenv                    string
	// own holds the arguments that are the state function's.
	own *value.Map
	// invalid is why the state cannot be called.
	invalid error
	// unknown holds the arguments that the state does not have, which are left out of own.
	unknown []error

	renderings map[string]rendering
}

func declare(registry *modules.Registry, state *sls.State) declaration {
	name := state.Module + "." + state.Function
	d := declaration{saltenv: cmp.Or(state.Saltenv, "base")}
	declared, err := registry.State(name)
	if err != nil {
		d.invalid = located(state.Origin, fmt.Errorf("State '%s' was not found in SLS '%s': %w", name, state.SLS, err))
		d.failhard = value.Truth(get(state.Args, "failhard"))
		return d
	}
	var common commonArgs
	if err = commonSignature.Decode(&common, nil, d.sortArguments(state.Args, declared)); err == nil {
		d.BoundState, err = registry.Bind(name, d.own)
	}
	if err != nil {
		d.invalid = located(state.Origin, err)
	}
	d.onlyif, d.unless, d.creates, d.checkCmd = common.Onlyif, common.Unless, common.Creates, common.CheckCmd
	d.retry, d.failhard, d.local = common.Retry, common.Failhard, common.Local
	d.reloadGrains, d.reloadPillar, d.saltenv = common.ReloadGrains, common.ReloadPillar, cmp.Or(common.Saltenv, d.saltenv)
	for _, option := range common.NotForGuards {
		if d.guardOptions != nil {
			d.guardOptions.Delete(option)
		}
	}
	return d
}

// sortArguments parts a state's arguments into its own, its guards' and unknown ones. It returns the common ones.
func (d *declaration) sortArguments(args *value.Map, declared *modules.Signature) (common *value.Map) {
	d.own, common = value.NewMap(), value.NewMap()
	if args.Has("onlyif") || args.Has("unless") {
		d.guardOptions = value.NewMap()
	}
	// Trees often indent a template's variables too little, which leaves "context" empty and makes
	// arguments of them. Salt hands those to the template too.
	var variables *value.Map
	for key, arg := range args.All() {
		name := value.Str(key)
		if arg == nil && (name == "context" || name == "defaults") && declared.Declares(name) {
			variables = value.NewMap()
			arg = variables
		}
		put := func(into *value.Map) { into.SetAt(key, arg, args.KeyOrigin(key), args.Origin(key)) }
		isCommon := commonSignature.Accepts(name) && (name != "check_cmd" || !declared.Declares(name))
		forGuards := d.guardOptions != nil && slices.Contains(guardOptions, name)
		if isCommon {
			put(common)
		}
		// The shell of user.present is the account's, and these would fail every guard.
		noLogin := name == "shell" && slices.Contains([]string{"nologin", "false"}, path.Base(value.Str(arg)))
		if forGuards && arg != nil && !noLogin {
			put(d.guardOptions)
		}
		switch text, _ := arg.(string); {
		case strings.HasPrefix(text, "__slot__:"):
			d.unknown = append(d.unknown, located(args.Origin(key), errors.New("slots (__slot__:) are not supported; call the function in Jinja")))
		case slices.Contains(unsupported, name) && !declared.Declares(name):
			d.unknown = append(d.unknown, located(args.KeyOrigin(key), fmt.Errorf("Salt's argument '%s' is not supported", name)))
		case declared.Declares(name) || !isCommon && declared.Accepts(name):
			put(d.own)
		case !isCommon && !forGuards && variables != nil && suggest.Nearest(name, otherKeywords) == "":
			put(variables)
		case !isCommon && !forGuards:
			d.unknown = append(d.unknown, declared.Unknown(name, args.KeyOrigin(key), otherKeywords...))
		}
	}
	return common
}

// located gives an error a file and line, unless it has them.
func located(at value.Origin, err error) error {
	if placed, is := errors.AsType[*signature.Error](err); is && placed.At.String() != "" {
		return err
	}
	return &signature.Error{At: at, Message: err.Error()}
}

func get(m *value.Map, key string) value.Value {
	v, _ := m.Get(key)
	return v
}

type retry struct {
	Attempts int           `salt:"attempts" default:"2"`
	Until    bool          `salt:"until" default:"true"`
	Interval time.Duration `salt:"interval" default:"30"`
	Splay    time.Duration `salt:"splay"`
}

var retrySignature = signature.New(reflect.TypeFor[retry](), "retry", nil, "", nil)

func (r *retry) DecodeArg(v value.Value, _ value.Origin) error {
	if on, isBool := v.(bool); isBool {
		if err := retrySignature.Decode(r, nil, nil); err != nil || on {
			return err
		}
		r.Attempts = 1
		return nil
	}
	settings, err := signature.Map(v)
	if err != nil {
		return errors.New("expected true, or a map such as {attempts: 5, interval: 10}")
	}
	return retrySignature.Decode(r, nil, settings)
}
