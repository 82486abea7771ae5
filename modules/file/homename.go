package file

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/warnings"
)

// keepsTilde holds the states whose result, in Salt, has the name as it was written.
var keepsTilde = []string{"file.append", "file.patch", "file.accumulated", "file.cached", "file.not_cached", "file.decode"}

type expansionsKey struct{}

// noteExpansion tells reportingHome what a name stands for, and returns that.
func noteExpansion(ctx context.Context, name, path string) string {
	if paths, wanted := ctx.Value(expansionsKey{}).(map[string]string); wanted {
		paths[name] = path
	}
	return path
}

// reportingHome makes the name in a state's result the path that its ~ stands for. The result's key keeps the ~.
func reportingHome[A any](state string, decide warnings.Decide[A]) warnings.Decide[A] {
	if slices.Contains(keepsTilde, state) {
		return decide
	}
	nameField := sync.OnceValue(func() []int {
		for _, field := range reflect.VisibleFields(reflect.TypeFor[A]()) {
			if name, _, _ := strings.Cut(field.Tag.Get("salt"), ","); name == "name" && field.Type.Kind() == reflect.String {
				return field.Index
			}
		}
		return nil
	})
	return func(ctx context.Context, c *modules.Call, args A) (modules.Decision, error) {
		var name string
		if index := nameField(); index != nil {
			name = reflect.ValueOf(args).FieldByIndex(index).String()
		}
		if !strings.HasPrefix(name, "~") {
			return decide(ctx, c, args)
		}
		paths := map[string]string{}
		decision, err := decide(context.WithValue(ctx, expansionsKey{}, paths), c, args)
		path, expanded := paths[name]
		if !expanded {
			return decision, err
		}
		decision.Outcome = named(decision.Outcome, path)
		if act := decision.Act; act != nil {
			decision.Act = func(ctx context.Context) (modules.Outcome, error) {
				done, err := act(ctx)
				return named(done, path), err
			}
		}
		return decision, err
	}
}

func named(outcome modules.Outcome, name string) modules.Outcome {
	extra := modules.MapOf("name", name)
	for key, v := range outcome.Extra.All() {
		extra.Set(key, v)
	}
	outcome.Extra = extra
	return outcome
}
