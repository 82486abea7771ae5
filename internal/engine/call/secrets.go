package call

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// LearnSecrets renders a host's pillar only so that its secrets are hidden. Nothing of that is on the session's record.
func LearnSecrets(ctx context.Context, s *session.Session, overrides *value.Map) error {
	f := &Frame{Session: s, Host: s.Live(record.Unrecorded(s.Job.JID).Function(), nil), View: &View{Overrides: overrides}}
	return Protect(func() error {
		_, err := f.Facts().Pillar(ctx)
		return err
	})
}

// HideVariable makes a secret of an environment variable, which a resume must then have too.
func (f Facts) HideVariable(name, text string) {
	f.frame.Session.Secrets.HideDecrypted(text)
	f.frame.Job().Record.SaveVariable(name)
}

// Derive stands behind modules.Call.Derive.
func (f files) Derive(output value.Value, inputs ...value.Value) {
	f.frame.Session.Secrets.Derive(output, inputs...)
}

// lookupModules pick from the host's data or from their arguments, look a thing up by its name, or run states, which follow their own secrets.
var lookupModules = []string{"pillar", "grains", "config", "defaults", "match", "mine", "sdb", "state", "user", "group", "pkg", "service"}

// runDeriving calls a function for a template, and makes a secret of what it makes of one.
func (f *Frame) runDeriving(ctx context.Context, c *modules.Call, function string, args modules.Args) (modules.Return, error) {
	ret, err := c.Run(ctx, function, args)
	if secrets := f.Session.Secrets; secrets.HasSecrets() && !c.Registry.Traits(function).Encodes {
		if module, _, _ := strings.Cut(function, "."); !slices.Contains(lookupModules, module) {
			secrets.DeriveAnswer(ret.Value, args.Positional, args.Named)
		}
	}
	return ret, err
}
