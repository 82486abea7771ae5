package call

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/python"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// addExternalPillar merges what the modules of _pillar return over the pillar of the files.
func (o *onController) addExternalPillar(ctx context.Context, pillar *value.Map) error {
	j := o.host.Job()
	if !j.Python.Has(python.Pillar) {
		return nil
	}
	sources, isConfigured, err := pillarSources(j.Python, pillar)
	if !j.Options.AllowLocal && !isConfigured && len(sources) > 0 {
		j.Warn("the modules of _pillar are not run, so pillar lacks their data; pass --allow-local to run them on this machine")
		return nil
	}
	for _, request := range sources {
		soFar := pillar.Clone()
		value.Merge(soFar, o.host.View.pillar, false)
		request.Args.Positional.Items = append([]value.Value{o.host.Host.ID(), soFar}, request.Args.Positional.Items...)
		local, c := o.open()
		ret, err := local.interpret(ctx, c, request)
		if err != nil {
			return fmt.Errorf("%s: %w", request.Name, err)
		}
		data, isMap := ret.Value.(*value.Map)
		if !isMap && ret.Value != nil {
			return fmt.Errorf("%s returned a %s, and not a dict", request.Name, value.TypeName(ret.Value))
		}
		j.Tree.MergePillar(pillar, data)
	}
	return err
}

// pillarSources returns the calls that pillar's key "ext_pillar" lists, as the option of that name does on a Salt master.
// Without that key, each module is called with no arguments of its own.
func pillarSources(code *python.Code, pillar *value.Map) (requests []python.Request, isConfigured bool, err error) {
	add := func(name string, given value.Value) {
		args := modules.Args{Positional: value.NewList()}
		switch given := value.Clone(given).(type) {
		case nil:
		case *value.Map:
			args.Named = given
		case *value.List:
			args.Positional = given
		default:
			args.Positional.Append(given)
		}
		requests = append(requests, python.Request{Op: python.Op(python.Pillar), Name: name + ".ext_pillar", Args: args})
	}
	listed, isConfigured := pillar.Get("ext_pillar")
	if !isConfigured {
		for _, name := range code.PillarSources() {
			add(name, nil)
		}
		return requests, false, nil
	}
	entries, isList := listed.(*value.List)
	for i := range entries.Len() {
		entry, err := signature.Map(entries.Items[i])
		if isList = isList && err == nil; !isList {
			break
		}
		for name, given := range entry.All() {
			add(value.Str(name), given)
		}
	}
	if !isList {
		return nil, true, fmt.Errorf("%s: 'ext_pillar' must be a list of entries such as '- name: arguments'", pillar.KeyOrigin("ext_pillar"))
	}
	return requests, true, nil
}
