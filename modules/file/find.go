package file

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

func registerFind(r *modules.Registry) {
	function(r, "find", "Returns the sorted paths at and below a path that pass all the given tests.", find)
}

type findArgs struct {
	Path     string `salt:"path,required" help:"Where to start, or a glob."`
	Name     string `salt:"name" help:"A glob for the file's name."`
	IName    string `salt:"iname" help:"The same, in any case."`
	Type     string `salt:"type" help:"Letters for the types to find: b, c, d, f, l, p and s."`
	Owner    string `salt:"owner" help:"The owner."`
	Group    string `salt:"group" help:"The group."`
	MinDepth *int   `salt:"mindepth" help:"Pass over this many levels."`
	MaxDepth *int   `salt:"maxdepth" help:"Go down at most this many levels."`
	Print    string `salt:"print" default:"path" help:"path or name."`
}

func (a *findArgs) Validate() error {
	if strings.Trim(a.Type, "bcdflps, ") != "" || (a.Print != "path" && a.Print != "name") {
		return fmt.Errorf("file.find takes the letters bcdflps for type, and path or name for print")
	}
	return nil
}

func (a *findArgs) expression() string {
	var words []string
	if a.MinDepth != nil {
		words = append(words, "-mindepth", fmt.Sprint(*a.MinDepth))
	}
	if a.MaxDepth != nil {
		words = append(words, "-maxdepth", fmt.Sprint(*a.MaxDepth))
	}
	for _, test := range [][]string{{"-name", a.Name}, {"-iname", a.IName}, {"-user", a.Owner}, {"-group", a.Group}} {
		if test[1] != "" {
			words = append(words, test...)
		}
	}
	if letters := strings.NewReplacer(",", "", " ", "").Replace(a.Type); letters != "" {
		types := "( -type " + strings.Join(strings.Split(letters, ""), " -o -type ") + " )"
		words = append(words, strings.Fields(types)...)
	}
	return shell.Join(words...)
}

// skipIfMissing leaves it to find to complain about a path that exists, or may exist.
const skipIfMissing = `[ -e "$1" ] || case $(ls -dL "$1" 2>&1) in *': No such file or directory'* | *': Not a directory'*) exit 0;; esac` + "\n"

func find(ctx context.Context, c *modules.Call, a findArgs) (modules.Value, error) {
	script, err := globbed(ctx, c, a.Path)
	if err != nil {
		return nil, err
	}
	out, err := c.Look(ctx, modules.Probe{Name: "file.find", Script: script + skipIfMissing + `find -H "$@" ` + a.expression() + " -print0"})
	switch {
	case err != nil:
		return nil, err
	case out.Truncated:
		return nil, fmt.Errorf("too many files were found at %s", a.Path)
	case out.Stdout == "" && out.Status != 0:
		return nil, out.Err()
	case out.Status != 0:
		c.Log(modules.Warning, "file.find could not look everywhere: "+strings.TrimSpace(out.Stderr))
	}
	found := strings.FieldsFunc(out.Stdout, func(r rune) bool { return r == 0 })
	if a.Print == "name" {
		for i, name := range found {
			found[i] = name[strings.LastIndex(name, "/")+1:]
		}
	}
	slices.Sort(found)
	return value.Strings(found), nil
}
