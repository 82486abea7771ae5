package file

import (
	"context"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

type pathArgs struct {
	Path string `salt:"path,required" help:"The path."`
}

type joinArgs struct {
	Parts []modules.Value `salt:",args" help:"The parts."`
}

// registerPathFunctions adds the functions of Python's os.path, which never ask the host.
func registerPathFunctions(r *modules.Registry) {
	pure := func(name, help string, compute func(string) string) {
		function(r, name, help, func(_ context.Context, _ *modules.Call, a pathArgs) (modules.Value, error) {
			return compute(a.Path), nil
		})
	}
	pure("basename", "Returns what follows a path's last slash.", func(name string) string {
		_, base := path.Split(name)
		return base
	})
	pure("dirname", "Returns what comes before a path's last slash.", func(name string) string {
		dir, _ := path.Split(name)
		return trimSlashes(dir)
	})
	pure("normpath", "Returns a path without needless slashes and dots.", path.Clean)
	function(r, "join", "Joins the parts of a path. An absolute part starts afresh.", func(_ context.Context, _ *modules.Call, a joinArgs) (modules.Value, error) {
		joined := ""
		for _, part := range a.Parts {
			switch text := value.Str(part); {
			case path.IsAbs(text) || joined == "":
				joined = text
			default:
				joined = strings.TrimSuffix(joined, "/") + "/" + text
			}
		}
		return joined, nil
	})
}
