// Package sshauth manages users' authorized_keys files: the ssh_auth states, and the ssh functions for them.
package sshauth

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/source"
)

// Register adds the ssh_auth states and the ssh functions.
func Register(r *modules.Registry) {
	registerFunctions(r)
	registerKnownHosts(r)
	ignores := []string{"fingerprint_hash_type"}
	modules.AddState(r, modules.State[keyArgs]{Name: "ssh_auth.present", Undo: undoes, Help: "Makes sure that a user accepts an SSH key.", Ignores: ignores, Decide: present})
	modules.AddState(r, modules.State[keyArgs]{Name: "ssh_auth.absent", Undo: undoes, Help: "Makes sure that a user does not accept an SSH key.", Ignores: ignores, Decide: absent})
	modules.AddState(r, modules.State[manageArgs]{
		Name: "ssh_auth.manage", Undo: undoes, Help: "Makes sure that a user accepts these SSH keys and no others. Mind the key that plan logs in with.", Ignores: ignores, Decide: manage,
	})
}

type keyArgs struct {
	Name string `salt:"name,required" help:"The key: bare, or as a whole line with its type, comment and options. With source, or in ssh_auth.manage, only a label."`
	User string `salt:"user,required" help:"The user."`
	lineArgs
	Source string `salt:"source" help:"A file of keys, one on each line: salt://, a path on the host, or a URL, which is taken on trust."`
	configArgs
}

type manageArgs struct {
	keyArgs
	Keys []string `salt:"ssh_keys,required" help:"The keys, each bare or as a whole line."`
}

// read returns the keys of the source, if there is one, and of the lines.
func (a keyArgs) read(ctx context.Context, c *modules.Call, lines ...string) ([]key, error) {
	var keys []key
	if a.Source != "" {
		from, err := source.Resolve(ctx, c, source.Spec{Sources: []string{a.Source}, SkipVerify: true})
		if err != nil {
			return nil, err
		}
		data, err := from.Read(ctx, c)
		if err != nil {
			return nil, err
		}
		if keys = parseFile(string(data)); keys == nil {
			return nil, fmt.Errorf("No keys detected in %s. Is file properly formatted?", from.Name)
		}
	}
	for _, line := range lines {
		k, err := identify(line)
		if err != nil {
			return nil, err
		}
		keys = append(keys, k)
	}
	return keys, nil
}

// named returns the state's keys, and what Salt calls them in results.
func (a keyArgs) named(ctx context.Context, c *modules.Call) (keys []key, label string, err error) {
	if a.Source != "" {
		keys, err = a.read(ctx, c)
		return keys, a.Name, err
	}
	if keys, err = a.read(ctx, c, a.Name); err != nil {
		return nil, "", err
	}
	return keys, keys[0].blob, nil
}

// edit is a new text for a file, and what it does to each key that it touches.
type edit struct {
	text     string
	effects  *modules.Map // "New", "Updated" or "Key removed", by key
	greatest effect
}

func newEdit(f keyFile) *edit { return &edit{text: f.Text, effects: value.NewMap()} }

var changeWords = map[effect]string{added: "New", updated: "Updated"}

func (e *edit) set(parts lineArgs, keys []key) error {
	for i, k := range keys {
		// The last line for a key wins, or the two would replace each other in every run.
		if slices.ContainsFunc(keys[i+1:], func(later key) bool { return later.blob == k.blob }) {
			continue
		}
		k, err := parts.complete(k)
		if err != nil {
			return err
		}
		var did effect
		if e.text, did = withKey(e.text, k); did != unchanged {
			e.effects.Set(k.blob, changeWords[did])
			e.greatest = max(e.greatest, did)
		}
	}
	return nil
}

func (e *edit) remove(keys []key) {
	for _, k := range keys {
		var removed bool
		if e.text, removed = withoutKey(e.text, k.blob); removed {
			e.effects.Set(k.blob, "Key removed")
		}
	}
}

func (e *edit) decision(c *modules.Call, f keyFile, done modules.Outcome) (modules.Decision, error) {
	verbs := map[modules.Value]string{"New": "added", "Updated": "updated", "Key removed": "removed"}
	var lines []string
	for blob, word := range e.effects.All() {
		lines = append(lines, fmt.Sprintf("Key %s for user %s is set to be %s", blob, f.userName, verbs[word]))
	}
	return decide.Pending(modules.Outcome{Comment: strings.Join(lines, "\n")}, done, func(ctx context.Context) error { return f.save(ctx, c, e.text) })
}

func present(ctx context.Context, c *modules.Call, a keyArgs) (modules.Decision, error) {
	f, err := a.open(ctx, c, a.User)
	if err != nil {
		return modules.Decision{}, err
	}
	keys, label, err := a.named(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	e := newEdit(f)
	if err := e.set(a.lineArgs, keys); err != nil {
		return modules.Decision{}, err
	}
	if e.greatest == unchanged {
		return decide.Settled("The authorized host key %s is already present for user %s", label, a.User)
	}
	verb := map[effect]string{added: "added", updated: "updated"}[e.greatest]
	return e.decision(c, f, decide.Outcome(modules.MapOf(label, changeWords[e.greatest]), "The authorized host key %s for user %s was %s", label, a.User, verb))
}

func absent(ctx context.Context, c *modules.Call, a keyArgs) (modules.Decision, error) {
	f, err := a.open(ctx, c, a.User)
	if err != nil {
		return modules.Decision{}, err
	}
	keys, label, err := a.named(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	e := newEdit(f)
	if e.remove(keys); e.effects.Len() == 0 {
		return decide.Settled("Key not present")
	}
	return e.decision(c, f, decide.Outcome(modules.MapOf(label, "Removed"), "Key removed"))
}

func manage(ctx context.Context, c *modules.Call, a manageArgs) (modules.Decision, error) {
	f, err := a.open(ctx, c, a.User)
	if err != nil {
		return modules.Decision{}, err
	}
	keys, err := a.read(ctx, c, a.Keys...)
	if err != nil {
		return modules.Decision{}, err
	}
	e := newEdit(f)
	e.remove(slices.DeleteFunc(parseFile(f.Text), func(old key) bool {
		return slices.ContainsFunc(keys, func(k key) bool { return k.blob == old.blob })
	}))
	if err := e.set(a.lineArgs, keys); err != nil {
		return modules.Decision{}, err
	}
	if e.effects.Len() == 0 {
		return decide.Settled("The authorized keys of user %s are already as given", a.User)
	}
	return e.decision(c, f, decide.Outcome(e.effects, "The authorized keys of user %s were updated", a.User))
}
