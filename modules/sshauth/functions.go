package sshauth

import (
	"context"
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type userArgs struct {
	User string `salt:"user,required" help:"The user."`
}

type listArgs struct {
	userArgs
	configArgs
	HashType string `salt:"fingerprint_hash_type" default:"sha256" help:"The hash of the fingerprints."`
}

type oneKeyArgs struct {
	userArgs
	Key string `salt:"key,required" help:"The key."`
}

type setArgs struct {
	oneKeyArgs
	lineArgs
	configArgs
}

type removeArgs struct {
	oneKeyArgs
	configArgs
}

func registerFunctions(r *modules.Registry) {
	ignores := []string{"fingerprint_hash_type"}
	lookup.Add(r, modules.Function[listArgs]{Name: "ssh.auth_keys", Help: "Returns a user's authorized keys, each with its enc, comment, options and fingerprint."}, listKeys)
	lookup.Add(r, modules.Function[setArgs]{Name: "ssh.set_auth_key", Help: "Adds or updates an authorized key. Returns 'new', 'replace' or 'no change'.", Ignores: ignores},
		func(ctx context.Context, c *modules.Call, a setArgs) (modules.Value, error) {
			e, err := a.apply(ctx, c, a.configArgs, func(e *edit, k key) error { return e.set(a.lineArgs, []key{k}) })
			if err != nil {
				return nil, err
			}
			return map[effect]string{unchanged: "no change", added: "new", updated: "replace"}[e.greatest], nil
		})
	lookup.Add(r, modules.Function[removeArgs]{Name: "ssh.rm_auth_key", Help: "Removes an authorized key. Returns 'Key removed' or 'Key not present'.", Ignores: ignores},
		func(ctx context.Context, c *modules.Call, a removeArgs) (modules.Value, error) {
			e, err := a.apply(ctx, c, a.configArgs, func(e *edit, k key) error { e.remove([]key{k}); return nil })
			if err != nil || e.effects.Len() == 0 {
				return "Key not present", err
			}
			return "Key removed", nil
		})
}

func (a oneKeyArgs) apply(ctx context.Context, c *modules.Call, config configArgs, change func(*edit, key) error) (*edit, error) {
	k, err := identify(a.Key)
	if err != nil {
		return nil, err
	}
	f, err := config.open(ctx, c, a.User)
	if err != nil {
		return nil, err
	}
	e := newEdit(f)
	if err := change(e, k); err != nil || e.text == f.Text {
		return e, err
	}
	return e, f.save(ctx, c, e.text)
}

var hexPair = regexp.MustCompile(`..`)

func listKeys(ctx context.Context, c *modules.Call, a listArgs) (modules.Value, error) {
	f, err := a.open(ctx, c, a.User)
	if err != nil {
		return nil, err
	}
	keys := value.NewMap()
	for _, k := range parseFile(f.Text) {
		raw, notKey := base64.StdEncoding.DecodeString(k.blob)
		if notKey != nil {
			continue
		}
		digest, err := lookup.Digest(strings.ToLower(a.HashType), string(raw))
		if err != nil {
			return nil, err
		}
		keys.Set(k.blob, modules.MapOf("enc", k.enc, "comment", k.comment, "options", value.Strings(oneOption.FindAllString(k.options, -1)),
			"fingerprint", strings.Join(hexPair.FindAllString(digest, -1), ":")))
	}
	return keys, nil
}
