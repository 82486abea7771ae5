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
	brokenPillar = &Cause{"pillar", "Pillar that does not render", "Mend these first: no state runs on a host without its pillar. The state files were checked without it.", true}
	lackingState = &Cause{"state", "States that Salt has and plan does not",
		"Use a cmd.run with a guard, or write the state in Python in _states. 'plan doc' lists the states that there are.", true}
	lackingFunction = &Cause{"function", "Functions that Salt has and plan does not",
		"Use cmd.run, or write the function in Python in _modules. 'plan doc' lists the functions that there are.", true}
	unknownName = &Cause{"unknown", "States and functions that neither plan nor Salt has",
		"Correct the name, or add the root whose _states or _modules has it.", true}
	lackingArgument = &Cause{"argument", "Arguments that are unknown or not supported", "Remove or correct them. With --lenient, a run leaves them out.", true}
	lackingRenderer = &Cause{"renderer", "Renderers that are not supported", "Rewrite these files as Jinja and YAML, or as #!py.", true}
	missingFile     = &Cause{"file", "State files that are not in the roots", "Add each formula that they belong to, with --root DIR or --root git+URL@REV.", true}
	otherFault      = &Cause{"fault", "Other faults", "Most of these would fail in Salt too. 'plan check FILE' shows all of a file's faults.", true}

	reactorFile = &Cause{"reactor", "Reactor files", "Nothing reacts to events. Make each a plan, and start it from cron or from your CI.", false}
	askedFor    = &Cause{"branch", "Tests for a function that Salt has and plan does not", "The template takes its other branch. See whether that leaves out something that you need.", false}
	saltCall    = &Cause{"salt-call", "Commands that call salt-call", "They work only where Salt stays installed. Use module.run, a slot, or a guard with 'fun'.", false}
	notReached  = &Cause{"not_reached", "Missing states and functions in branches that this check did not take",
		"They fail on a host whose grains or pillar lead there.", false}
	needsOthers = &Cause{"needs_others", "Files that point to states outside themselves", "They run only together with the files that have those states, as in Salt.", false}
	unchecked   = &Cause{"unchecked", "Files that could not be checked in full",
		"They need a live host, a secret, or pillar that this host does not have. Pick another host with --limit, or try 'plan apply --test'.", false}

	causes = []*Cause{
		brokenPillar, lackingState, lackingFunction, unknownName, lackingArgument, lackingRenderer, missingFile, otherFault,
		reactorFile, askedFor, saltCall, notReached, needsOthers, unchecked,
	}
)
