package check

// Cause is a kind of thing that keeps files of a tree from running as they do in Salt.
type Cause struct {
	// Key names the cause in data.
	Key, Title, Advice string
	// Stops is set if the files are sure not to run.
	Stops bool
}

// The causes, in the order that they are reported.
var (
	brokenPillar = &Cause{"pillar", "Pillar that does not render", "Mend these first: no state runs on a host without its pillar.", true}
	unknownGroup = &Cause{"group", "Node groups that are not defined",
		"Pass the master's configuration with --salt-config, or put them under 'nodegroups' in the inventory. Salt lets such a target match no host; plan stops.", true}
	lackingState = &Cause{"state", "States that Salt has and plan does not",
		"Use a cmd.run with a guard, or write the state in Python in _states. 'plan doc' lists the states that there are.", true}
	lackingFunction = &Cause{"function", "Functions that Salt has and plan does not",
		"Use cmd.run, or write the function in Python in _modules. 'plan doc' lists the functions that there are.", true}
	lackingRunner = &Cause{"runner", "Runners that plan does not have", "Write the runner in Python in _runners. 'plan doc' lists the runners that there are.", true}
	unknownName   = &Cause{"unknown", "States and functions that neither plan nor Salt has",
		"Correct the name, or add the root whose _states or _modules has it.", true}
	lackingArgument = &Cause{"argument", "Arguments that are unknown or not supported", "Remove or correct them. With --lenient, a run leaves them out.", true}
	lackingRenderer = &Cause{"renderer", "Renderers that are not supported", "Rewrite these files as Jinja and YAML, or as #!py.", true}
	localStep       = &Cause{"local", "Steps that would act on this machine, as they did on the master",
		"For cmd.*, file.* and Python, add 'local: true' or pass --allow-local. Move any other to a state file, and apply that with salt.state.", true}
	missingFile       = &Cause{"file", "State files that are not in the roots", "Add each formula that they belong to, with --root DIR or --root git+URL@REV.", true}
	missingSourceFile = &Cause{"source", "Sources that are not in the roots", "Add the root that has them. If they are in a git submodule, check that out.", true}
	otherFault        = &Cause{"fault", "Other faults", "Mend each as its message says; many fail in Salt too. 'plan check FILE' shows all of a file's faults.", true}

	innerTop = &Cause{"inner_top", "Top files below a root",
		"A root is the folder that has top.sls. If this is yours, pass its folder with --root, or with --pillar-root if it holds pillar.", false}
	dataFile    = &Cause{"data", "Files that hold data, and no states", "They were left out. If they are your pillar, pass their folder with --pillar-root.", false}
	reactorFile = &Cause{"reactor", "Reactor files", "Nothing reacts to events. Make each a plan, and start it from cron or from your CI.", false}
	askedFor    = &Cause{"branch", "Tests for a function that Salt has and plan does not", "The template takes its other branch. See whether that leaves out something that you need.", false}
	saltCall    = &Cause{"salt-call", "Commands that call salt-call", "They work only where Salt stays installed. Use module.run, a slot, or a guard with 'fun'.", false}
	notReached  = &Cause{"not_reached", "Missing states and functions in branches that this check did not take",
		"They fail on a host whose grains or pillar lead there.", false}
	needsOthers = &Cause{"needs_others", "Files that point to states outside themselves", "They run only together with the files that have those states, as in Salt.", false}
	unchecked   = &Cause{"unchecked", "Files that could not be checked in full",
		"They need a live host, a secret, or pillar that these hosts do not have. Pick other hosts with --limit, or try 'plan apply --test'.", false}

	causes = []*Cause{
		innerTop, brokenPillar, unknownGroup, lackingState, lackingFunction, lackingRunner, unknownName, lackingArgument, lackingRenderer,
		localStep, missingFile, missingSourceFile, otherFault, dataFile, reactorFile, askedFor, saltCall, notReached, needsOthers, unchecked,
	}
)
