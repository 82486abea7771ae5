package steps

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// syncKinds are the folders that Salt copies to its agents, without their underscore.
var syncKinds = strings.Fields("modules states grains utils pillar runners renderers returners beacons engines output")

const syncMeaning = "there is no agent or cache; each run takes a tree's Python from the roots as it is then"

// addSyncFunctions adds saltutil.sync_*, as functions or as runners. Each returns the modules that are in use, as Salt's first sync does.
func addSyncFunctions(r *modules.Registry) {
	for _, kind := range syncKinds {
		modules.AddFunction(r, modules.Function[unusedArgs]{
			Name: "saltutil.sync_" + kind, Help: "Return the modules of _" + kind + " that are in use. It copies nothing: " + syncMeaning + ".",
			Run: func(_ context.Context, c *modules.Call, _ unusedArgs) (modules.Return, error) {
				inUse, err := syncModules(c, "saltutil.sync_"+kind, kind)
				if names, has := inUse.Get(kind); has {
					return modules.Return{Value: names}, err
				}
				return modules.Return{Value: value.NewList()}, err
			},
		})
	}
}

// addSyncAll adds saltutil.sync_all, which returns empty for a tree without Python.
func addSyncAll(r *modules.Registry, empty value.Value) {
	modules.AddFunction(r, modules.Function[unusedArgs]{
		Name: "saltutil.sync_all", Help: "Return the tree's own modules that are in use, by kind. It copies nothing: " + syncMeaning + ".",
		Run: func(_ context.Context, c *modules.Call, _ unusedArgs) (modules.Return, error) {
			inUse, err := syncModules(c, "saltutil.sync_all", syncKinds...)
			if inUse.Len() == 0 {
				return modules.Return{Value: value.Clone(empty)}, err
			}
			return modules.Return{Value: inUse}, err
		},
	})
}

// syncModules returns the modules of some kinds that are in use, and warns of those that are not run.
func syncModules(c *modules.Call, name string, kinds ...string) (*value.Map, error) {
	frame, inUse := call.Of(c), value.NewMap()
	if err := frame.Host.Begin(); err != nil {
		return nil, err
	}
	j := frame.Job()
	frame.Session.Node.MayHaveChanged()
	j.Warn(name + ": " + syncMeaning)
	for _, kind := range kinds {
		folder := python.Folder("_" + kind)
		if !slices.Contains(python.Folders, folder) {
			if entries, _ := c.Files.List("salt://" + string(folder)); len(entries) > 0 { // most trees have no such folder
				j.Warn(name + ": the code in " + string(folder) + " is not supported, and never runs")
			}
		} else if j.Python.Has(folder) {
			names := value.NewList()
			for _, module := range j.Python.Names(folder) {
				names.Append(kind + "." + module)
			}
			inUse.Set(kind, names)
		}
	}
	if inUse.Has("grains") {
		frame.Session.Node.ForgetGrains()
	}
	return inUse, nil
}

// addSyncStates adds the states with which a tree makes sure of its modules before it uses them.
func addSyncStates(r *modules.Registry) {
	type args struct {
		Name   string     `salt:"name" help:"Any text."`
		Others *value.Map `salt:",kwargs" help:"Not used."`
	}
	aliases := make([]string, len(syncKinds))
	for i, kind := range syncKinds {
		aliases[i] = "saltutil.sync_" + kind
	}
	modules.AddState(r, modules.State[args]{
		Name: "saltutil.sync_all", Aliases: aliases, Help: "Succeeds, and changes nothing: " + syncMeaning + ".",
		Decide: func(context.Context, *modules.Call, args) (modules.Decision, error) {
			return modules.Decision{Outcome: modules.Outcome{Comment: "Nothing to sync: " + syncMeaning}}, nil
		},
	})
}

func listExtmods(_ context.Context, c *modules.Call, _ struct{}) (modules.Return, error) {
	code, byKind := call.Of(c).Job().Python, value.NewMap()
	for _, folder := range python.Folders {
		if code.Has(folder) {
			byKind.Set(strings.TrimPrefix(string(folder), "_"), value.Strings(code.Names(folder)))
		}
	}
	return modules.Return{Value: byKind}, nil
}
