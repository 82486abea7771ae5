package saltjinja

import (
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

// hostFilters look at the machine that Salt renders on. Here that is not the
// host, so they ask it through the variable salt.
func hostFilters() table {
	filters := table{}
	for name, function := range map[string]string{"which": "cmd.which", "file_hashsum": "file.get_hash", "http_query": "http.query"} {
		filters[name] = jinja.Define("*args, **kwargs", func(a jinja.Args) value.Value {
			return callSalt(a, function, a.Kwargs, a.Args...)
		})
	}
	return filters
}

func callSalt(a jinja.Args, function string, kwargs *value.Map, args ...value.Value) value.Value {
	salt, _ := a.Vars().Get("salt")
	result, ok := a.CallMethod(salt, function, args, kwargs)
	if !ok {
		a.Fail("it needs the function %s, which is not available here", function)
	}
	return result
}

// ifElse takes targets and values by turns, and last the value for a host that no target matches.
func ifElse(a jinja.Args) value.Value {
	options := keywords(a, "tgt_type", "compound", "minion_id", nil)
	matcher, args := "match."+a.TextOf(options[0], "tgt_type"), a.Rest()
	if len(args)%2 == 0 {
		a.Fail("The ifelse function must have an odd number of arguments!")
	}
	var kwargs *value.Map
	if options[1] != nil {
		kwargs = value.MapOf("minion_id", options[1])
	}
	for ; len(args) > 1; args = args[2:] {
		matches, decided := args[0].(bool)
		if matches || (!decided && a.Truth(callSalt(a, matcher, kwargs, args[0]))) {
			return args[1]
		}
	}
	return args[0]
}
