package reference

import "github.com/sshplan/sshplan/internal/signature"

// The compiler and the engine take these arguments off a state, so no module declares them.

var requisites = signature.Signature{
	Name: "requisites",
	Help: "Tie a state to others. Each takes a list of targets: 'pkg: nginx', a bare ID, or 'sls: web.config'; globs work.",
	Params: []signature.Param{
		{Name: "require", Type: "list", Help: "Run after the targets, if all succeeded."},
		{Name: "watch", Type: "list", Help: "As require. If a target changed and this state did not, run its watch action: a service restarts."},
		{Name: "listen", Type: "list", Help: "If a target changed, run this state's watch action at the end."},
		{Name: "onchanges", Type: "list", Help: "Run after the targets, if none failed and one changed."},
		{Name: "onfail", Aliases: []string{"onfail_any"}, Type: "list", Help: "Run after the targets, if one failed."},
		{Name: "onfail_all", Type: "list", Help: "Run after the targets, if all failed."},
		{Name: "prereq", Type: "list", Help: "Run before the targets, if one is about to change."},
		{Name: "use", Type: "list", Help: "Take the targets' arguments where this state has none."},
		{Name: "require_any", Aliases: []string{"watch_any", "onchanges_any"}, Type: "list", Help: "As without _any, but one target that succeeds is enough."},
		{
			Name: "require_in", Aliases: []string{"watch_in", "listen_in", "onchanges_in", "onfail_in", "prereq_in", "use_in"}, Type: "list",
			Help: "Put the requisite on the targets, pointing at this state.",
		},
	},
}

var guards = signature.Signature{
	Name: "guards",
	Help: "Say whether, when and how often a state runs. The commands of onlyif and unless really run under --test.",
	Params: []signature.Param{
		{Name: "onlyif", Type: "list", Help: "Run only if all these commands succeed. An entry may be {fun: NAME, args: [...]}."},
		{Name: "unless", Type: "list", Help: "Skip if all these commands succeed. An entry may be {fun: NAME, args: [...]}."},
		{Name: "creates", Type: "list", Help: "Skip if all these paths exist."},
		{Name: "check_cmd", Type: "list", Help: "Commands that run afterwards and decide the result, unless the state has a check_cmd of its own."},
		{Name: "cmd_opts_exclude", Type: "list", Help: "Arguments of the state, such as runas, cwd or env, that onlyif and unless do not run with."},
		{Name: "retry", Type: "value", Help: "True, or a map; its defaults are {attempts: 2, interval: 30, splay: 0, until: true}."},
		{Name: "failhard", Type: "boolean", Help: "A failure of this state ends the run."},
		{Name: "order", Type: "value", Help: "A number, first or last."},
		{Name: "names", Type: "list", Help: "Make one state for each name."},
		{Name: "saltenv", Type: "text", Help: "The environment of salt:// URLs that name none."},
		{Name: "reload_grains", Type: "boolean", Help: "Read the grains again afterwards."},
		{Name: "reload_pillar", Type: "boolean", Help: "Render pillar again afterwards."},
		{Name: "aggregate", Type: "boolean", Help: "A pkg state takes the packages of later ones into its transaction. False keeps it out of any."},
		{Name: "local", Type: "boolean", Help: "In a plan, let this cmd.* state run on your own machine."},
	},
	Ignores: []string{"reload_modules", "parallel", "fire_event"},
}
