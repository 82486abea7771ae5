package sshauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

func registerKnownHosts(r *modules.Registry) {
	modules.AddState(r, modules.State[knownPresentArgs]{
		Name: "ssh_known_hosts.present", Undo: undoes, Help: "Makes sure that known_hosts has a host's key: the given one, or what the host's ssh-keyscan finds.", Decide: knownPresent,
	})
	modules.AddState(r, modules.State[knownAbsentArgs]{Name: "ssh_known_hosts.absent", Undo: undoes, Help: "Makes sure that known_hosts has no key for a host.", Decide: knownAbsent})
	lookup.Add(r, modules.Function[knownEntriesArgs]{Name: "ssh.get_known_host_entries", Help: "Returns a host's keys from known_hosts, or None."},
		func(ctx context.Context, c *modules.Call, a knownEntriesArgs) (modules.Value, error) {
			f, err := a.host().open(ctx, c)
			return a.describe(f.stored), err
		})
	lookup.Add(r, modules.Function[scanArgs]{Name: "ssh.recv_known_host_entries", Help: "Returns the keys that a server shows to the host."},
		func(ctx context.Context, c *modules.Call, a scanArgs) (modules.Value, error) {
			keys, err := a.scan(ctx, c)
			if a.Hash {
				keys = hashed(c, keys)
			}
			return a.describe(keys), err
		})
	lookup.Add(r, modules.Function[knownCheckArgs]{Name: "ssh.check_known_host", Help: "Tells what known_hosts needs for a host: 'add', 'update' or 'exists'."},
		func(ctx context.Context, c *modules.Call, a knownCheckArgs) (modules.Value, error) {
			f, err := a.host().open(ctx, c)
			return trustArgs{Fingerprint: a.Fingerprint, Key: a.Key}.need(f.stored, a.hashTypeArgs), err
		})
	lookup.Add(r, modules.Function[knownPresentArgs]{Name: "ssh.set_known_host", Help: "Puts a host's key in known_hosts, as ssh_known_hosts.present does."},
		func(ctx context.Context, c *modules.Call, a knownPresentArgs) (modules.Value, error) {
			decision, err := knownPresent(ctx, c, a)
			done, err := hostcmd.Perform(ctx, decision, err)
			if done.Changes.Len() == 0 {
				return modules.MapOf("status", "exists"), err
			}
			done.Changes.Set("status", "updated")
			return done.Changes, err
		})
	lookup.Add(r, modules.Function[knownAbsentArgs]{Name: "ssh.rm_known_host", Help: "Removes a host's keys from known_hosts."},
		func(ctx context.Context, c *modules.Call, a knownAbsentArgs) (modules.Value, error) {
			decision, err := knownAbsent(ctx, c, a)
			done, err := hostcmd.Perform(ctx, decision, err)
			return modules.MapOf("status", "removed", "comment", done.Comment), err
		})
}

type knownNameArgs struct {
	User string `salt:"user" help:"The user whose file it is. Without one, the file is the system's."`
	Name string `salt:"name,required,alias=hostname" help:"The server's name or address."`
}

type knownPlaceArgs struct {
	Config string `salt:"config" help:"The file. By default .ssh/known_hosts in the user's home, or else /etc/ssh/ssh_known_hosts."`
	Port   int    `salt:"port" help:"The server's port, if it is not 22."`
}

type knownAbsentArgs struct {
	knownNameArgs
	knownPlaceArgs
}

func (a knownAbsentArgs) host() knownHost { return knownHost{a.User, a.Name, a.Config, a.Port} }

func (a knownAbsentArgs) Validate() error { return a.host().check() }

type knownEntriesArgs struct {
	knownAbsentArgs
	hashTypeArgs
}

func (a knownEntriesArgs) Validate() error { return cmp.Or(a.host().check(), a.check()) }

type knownCheckArgs struct {
	knownNameArgs
	Key         string `salt:"key" help:"The key that it should have."`
	Fingerprint string `salt:"fingerprint" help:"The fingerprint of that key."`
	knownPlaceArgs
	hashTypeArgs
}

func (a knownCheckArgs) host() knownHost { return knownHost{a.User, a.Name, a.Config, a.Port} }

func (a knownCheckArgs) Validate() error { return cmp.Or(a.host().check(), a.check()) }

type trustArgs struct {
	Fingerprint string `salt:"fingerprint" help:"Take only the key with this fingerprint: hex with colons, or SHA256:... as ssh prints it."`
	Key         string `salt:"key" help:"The public key, in base64. The server is then not asked."`
}

func (a trustArgs) accepts(k hostKey, hash hashTypeArgs) bool {
	if encoded, isOpenSSH := strings.CutPrefix(a.Fingerprint, "SHA256:"); isOpenSSH {
		return base64.RawStdEncoding.EncodeToString(hashTypeArgs{"sha256"}.digest(k)) == strings.TrimRight(encoded, "=")
	}
	return (a.Key == "" || a.Key == k.key) && (a.Fingerprint == "" || strings.EqualFold(a.Fingerprint, hash.fingerprint(k)))
}

// need returns what Salt's ssh.check_known_host does.
func (a trustArgs) need(stored []hostKey, hash hashTypeArgs) string {
	switch {
	case len(stored) == 0:
		return "add"
	case slices.ContainsFunc(stored, func(k hostKey) bool { return a.accepts(k, hash) }):
		return "exists"
	}
	return "update"
}

type scanOptions struct {
	Hash    bool                  `salt:"hash_known_hosts" default:"true" help:"Hide the server's name in a hash."`
	Timeout signature.SecondsText `salt:"timeout" default:"5" help:"How many seconds to wait for the server."`
	hashTypeArgs
}

type scanArgs struct {
	Name string `salt:"hostname,required" help:"The server's name or address."`
	Enc  string `salt:"enc" help:"The type of key, such as ssh-ed25519."`
	Port int    `salt:"port" help:"The server's port, if it is not 22."`
	scanOptions
}

func (a scanArgs) Validate() error { return cmp.Or(knownHost{name: a.Name}.check(), a.check()) }

// scan is an action, so that no look-ahead asks a server for a state that its guards then skip.
func (a scanArgs) scan(ctx context.Context, c *modules.Call) ([]hostKey, error) {
	words := []string{"ssh-keyscan", "-T", string(a.Timeout), "-p", strconv.Itoa(cmp.Or(a.Port, 22))}
	if a.Enc != "" {
		words = append(words, "-t", a.Enc)
	}
	script := hostcmd.Need("ssh-keyscan", "OpenSSH's client") + shell.Join(append(words, a.Name)...)
	out, err := c.Host.Act(ctx, modules.Action{Name: "keyscan", Script: script, Harmless: true, Quiet: true})
	if err != nil {
		return nil, err
	}
	var keys []hostKey
	for _, line := range slices.Sorted(strings.Lines(out.Stdout)) {
		if k, isKey := parseHostKey(line); isKey {
			keys = append(keys, hostKey{knownHost{name: a.Name, port: a.Port}.pattern(), k.enc, k.key})
		}
	}
	if keys == nil {
		return nil, fmt.Errorf("Unable to receive remote host keys from %s: %w", a.Name, cmp.Or(out.Err(), errors.New("it sent none")))
	}
	return keys, nil
}

type knownPresentArgs struct {
	knownNameArgs
	trustArgs
	Port   int    `salt:"port" help:"The server's port, if it is not 22."`
	Enc    string `salt:"enc" help:"The type of key, such as ssh-ed25519. key needs it."`
	Config string `salt:"config" help:"The file. By default .ssh/known_hosts in the user's home, or else /etc/ssh/ssh_known_hosts."`
	scanOptions
}

func (a knownPresentArgs) host() knownHost { return knownHost{a.User, a.Name, a.Config, a.Port} }

func (a *knownPresentArgs) Validate() error {
	a.Key = strings.TrimSpace(a.Key)
	read, _ := parseHostKey("host " + a.Enc + " " + a.Key)
	_, undecodable := base64.StdEncoding.DecodeString(a.Key)
	switch {
	case a.Key != "" && a.Enc == "":
		return errors.New(`Required argument "enc" if using "key" argument`)
	case a.Key != "" && (undecodable != nil || read != hostKey{"host", a.Enc, a.Key}):
		return errors.New(`"key" must be only the base64 part of a public key, and "enc" only its type`)
	case a.Key != "" && a.check() == nil && !a.accepts(read, a.hashTypeArgs):
		return fmt.Errorf(`"fingerprint" is not that of "key", which is %s`, a.fingerprint(read))
	}
	return cmp.Or(a.host().check(), a.check())
}

// offered returns the keys to store.
func (a knownPresentArgs) offered(ctx context.Context, c *modules.Call) ([]hostKey, error) {
	if a.Key != "" {
		return []hostKey{{a.host().pattern(), a.Enc, a.Key}}, nil
	}
	keys, err := scanArgs{a.Name, a.Enc, a.Port, a.scanOptions}.scan(ctx, c)
	// A fingerprint vouches for one key. Anybody on the way could have sent the others.
	if keys = slices.DeleteFunc(keys, func(k hostKey) bool { return !a.accepts(k, a.hashTypeArgs) }); err == nil && len(keys) == 0 {
		err = errors.New("Remote host public keys found but none of their fingerprints match the one you have provided")
	}
	return keys, err
}

func knownPresent(ctx context.Context, c *modules.Call, a knownPresentArgs) (modules.Decision, error) {
	f, err := a.host().open(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	if a.User != "" && f.user == nil {
		return decide.Undecided(c, decide.NotReady(account.NoSuchUser(a.User)))
	}
	exists := decide.Outcome(nil, "%s already exists in %s", a.Name, f.path)
	need := a.need(f.stored, a.hashTypeArgs)
	// With neither a key nor a fingerprint, a real run compares the stored keys with the server's, as in Salt.
	if need == "exists" && (c.Test || a.trustArgs != trustArgs{}) {
		return modules.Decision{Outcome: exists}, nil
	}
	predicted := decide.Outcome(nil, "Key for %s is set to be saved in %s", a.Name, f.path)
	return modules.Decision{Outcome: predicted, Act: func(ctx context.Context) (modules.Outcome, error) {
		keys, err := a.offered(ctx, c)
		isStored := func(k hostKey) bool { return trustArgs{Key: k.key}.need(f.stored, a.hashTypeArgs) == "exists" }
		if err != nil || slices.ContainsFunc(keys, isStored) {
			return exists, err
		}
		written, enc := keys, ""
		if a.Hash {
			written = hashed(c, keys)
		}
		if a.Enc != "" {
			enc = keys[0].enc // ssh-keyscan also takes short names, such as rsa
		}
		if err := f.replace(ctx, c, enc, written); err != nil {
			return modules.Outcome{}, err
		}
		added := a.describe(written)
		if a.Key != "" {
			added = value.NewList(modules.MapOf("hostname", a.Name, "enc", a.Enc, "key", a.Key))
		}
		done := decide.Outcome(modules.MapOf("old", a.describe(f.stored), "new", added), "%s's key saved to %s (fingerprint: %s)", a.Name, f.path, a.fingerprint(keys[0]))
		if need == "exists" {
			done.Warnings = []string{fmt.Sprintf("%s shows other keys than before, and they were trusted. Give key or fingerprint to rule that out.", a.Name)}
		}
		return done, nil
	}}, nil
}

func knownAbsent(ctx context.Context, c *modules.Call, a knownAbsentArgs) (modules.Decision, error) {
	f, err := a.host().open(ctx, c)
	if err != nil || len(f.stored) == 0 {
		return modules.Decision{Outcome: decide.Outcome(nil, "Host is already absent")}, err
	}
	return decide.Pending(decide.Outcome(nil, "Key for %s is set to be removed from %s", a.Name, f.path),
		decide.Outcome(modules.MapOf("old", hashTypeArgs{"sha256"}.describe(f.stored), "new", nil), "Key for %s was removed from %s", a.Name, f.path),
		func(ctx context.Context) error { return f.replace(ctx, c, "", nil) })
}
