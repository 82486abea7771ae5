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
	j := f.Job()
	_, broken := f.Facts().Pillar(ctx)
	if file.Kind != sls.PillarFile {
		if broken != nil {
			return sls.Text{}, broken
		}
		return j.Tree.TextFor(ctx, f.RenderScope(), file, vars)
	}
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
