// Package saltjinja adds Salt's settings, tags, filters, tests and globals to
// the Jinja engine. The variables (salt, grains, pillar) and the loading of
// files are left to whoever renders.
package saltjinja

import (
	"errors"
	"maps"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
)

type table = map[string]jinja.Func

// NewEnvironment returns an environment in which Salt's templates render as they do in Salt.
func NewEnvironment() *jinja.Environment {
	env := jinja.NewEnvironment()
	env.RestoreNewline, env.Header, env.FileVars, env.Hint = true, readOptionLine, fileVars, suggest.Hint
	addTags(env.Tags)
	for _, filters := range []table{
		serializerFilters(env.Filters), listFilters(env.Filters), combinationFilters(), dictFilters(), textFilters(),
		regexFilters(), hashFilters(), randomFilters(), networkFilters(), dateFilters(), hostFilters(), hostFileFilters(), queryFilters(),
	} {
		maps.Copy(env.Filters, filters)
	}
	for alias, name := range map[string]string{"date_format": "strftime", "str_to_num": "to_num", "rand_str": "random_hash"} {
		env.Filters[alias] = env.Filters[name]
	}
	env.Tests["list"] = env.Filters["is_list"]
	env.Tests["match"] = jinja.Define("txt, rgx"+regexFlags, matchTest)
	env.Globals["raise"] = jinja.Define("msg", raise)
	env.Globals["odict"] = orderedDict()
	env.Globals["ifelse"] = jinja.Define("*args, **kwargs", ifElse)
	env.Globals["show_full_context"] = jinja.Define("", showFullContext)
	return env
}

// fileVars gives a loaded file its own place, as SaltCacheLoader.get_source
// does. A file that is named by a relative path keeps the rendered file's.
func fileVars(name string) *value.Map {
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		return nil
	}
	dir, _ := path.Split(name)
	return value.MapOf("tplfile", name, "tpldir", path.Dir(name), "tpldot", strings.ReplaceAll(strings.TrimSuffix(dir, "/"), "/", "."))
}

func raise(a jinja.Args) value.Value {
	a.Check(errors.New(a.Str("msg")))
	return nil
}

func orderedDict() jinja.Func {
	return jinja.Define("*args, **kwargs", func(a jinja.Args) value.Value {
		m := &value.Map{Ordered: true}
		a.CallMethod(m, "update", a.Args, a.Kwargs)
		return m
	})
}

func showFullContext(a jinja.Args) value.Value {
	shown := value.NewMap()
	for name, v := range a.Vars().All() {
		switch deferred := v.(type) {
		case jinja.Deferred:
			v = checked(deferred.Load())(a)
		case *jinja.Deferred:
			v = checked(deferred.Load())(a)
		}
		a.SpendOn(v)
		data, err := jinja.Data(v)
		if err != nil {
			data = value.Repr(v)
		}
		shown.Set(name, data)
	}
	return shown
}

// checked turns a result and an error into the result, or else ends the call: checked(f())(a).
func checked[T any](result T, err error) func(jinja.Args) T {
	return func(a jinja.Args) T {
		a.Check(err)
		return result
	}
}

// isSequence reports whether v is a list, a tuple or a generator.
func isSequence(v value.Value) bool {
	_, ok := value.Plain(v).(*value.List)
	return ok
}

func isIterable(v value.Value) bool { return isSequence(v) || value.TypeName(v) == "dict" }
