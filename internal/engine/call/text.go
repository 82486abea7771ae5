package call

import (
	"context"
	"errors"
	"fmt"

	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// TextOf renders one file for the frame's host, as a run would. When it returns, the secrets that the text may hold are known.
func (f *Frame) TextOf(ctx context.Context, file sls.Found, vars *value.Map) (sls.Text, error) {
	_, broken := f.Facts().Pillar(ctx)
	if file.Kind == sls.PillarFile {
		return f.pillarText(ctx, file, vars, broken)
	} else if broken != nil {
		return sls.Text{}, broken
	}
	text, err := f.Job().Tree.TextFor(ctx, f.RenderScope(), file, vars)
	declarations, _ := text.Data.(*value.Map)
	extensions, _ := declarations.Get("extend")
	f.hideDeclared(declarations)
	f.hideDeclared(extensions)
	return text, err
}

// hideDeclared makes secrets of the arguments, such as passwords, that a run would hide. The declarations need not compile.
func (f *Frame) hideDeclared(declarations value.Value) {
	byID, _ := declarations.(*value.Map)
	for _, declaration := range byID.All() {
		byModule, _ := declaration.(*value.Map)
		for key, body := range byModule.All() {
			list, _ := body.(*value.List)
			function, args := value.Str(key), value.NewMap()
			for i := range list.Len() {
				if named, isMap := list.Items[i].(*value.Map); isMap {
					value.Merge(args, named, false)
				} else {
					function += "." + value.Str(list.Items[i])
				}
			}
			f.Job().HideStateArguments(f.Session.Secrets, function, args)
		}
	}
}

// pillarText shows a file although pillar is broken, unless that hides which of its values are secret.
func (f *Frame) pillarText(ctx context.Context, file sls.Found, vars *value.Map, broken error) (sls.Text, error) {
	j := f.Job()
	if broken != nil && j.MayHaveSecrets() {
		return sls.Text{}, fmt.Errorf("%w\nThe text is not shown, as its secrets are not known", broken)
	}
	// A pillar file sees only the pillar that comes from elsewhere.
	given, err := f.Facts().givenPillar(ctx)
	if err != nil {
		return sls.Text{}, err
	}
	f.View.pillar = given
	controller := f.controller()
	defer controller.close()
	scope := f.RenderScope()
	scope.Call, scope.Python = controller.call, controller
	text, err := j.Tree.TextFor(ctx, scope, file, vars)
	// The top file may not give the host this file, or a later one may replace its values.
	if data, isMap := text.Data.(*value.Map); isMap {
		f.Session.Secrets.HidePillar(data)
	}
	if fault := errors.Join(err, text.NoData); fault != nil && j.MayHaveSecrets() {
		return sls.Text{}, fmt.Errorf("%s\nThe text is not shown, as its secrets are not known", result.FirstLine(fault.Error()))
	}
	return text, err
}
