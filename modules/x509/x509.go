// Package x509 manages private keys, certificate signing requests and certificates.
//
// The host's openssl makes keys and signs with them, so they never leave the host. All that
// is public is put together and compared on the controller.
package x509

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/warnings"
)

const undoes = "the file, with its owner and mode"

// Register adds the x509 states and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[keyArgs]{
		Name: "x509.private_key_managed", Undo: undoes, Help: "Makes sure that a file has a private key of this kind, which the host's openssl makes. Its mode is 0400 unless one is given.",
		Ignores: []string{"cipher", "verbose", "text"}, Decide: warnings.Collect(keyManaged),
	})
	modules.AddState(r, modules.State[requestStateArgs]{
		Name: "x509.csr_managed", Undo: undoes, Help: "Makes sure that a file has a certificate signing request with this key, subject and extensions.",
		Ignores: []string{"text", "version"}, Decide: warnings.Collect(requestManaged),
	})
	modules.AddState(r, modules.State[certificateStateArgs]{
		Name: "x509.certificate_managed", Undo: undoes, Help: "Makes sure that a file has a certificate like this, signed by a key on the same host, that does not expire soon.",
		Ignores: []string{"text", "version", "serial_bits"}, Decide: warnings.Collect(certificateManaged),
	})
	modules.AddState(r, modules.State[pemArgs]{
		Name: "x509.pem_managed", Undo: undoes, Help: "Makes sure that a file has this PEM text. A new file with a private key has mode 0400 unless one is given.", Decide: warnings.Collect(pemManaged),
	})
	registerFunctions(r)
}

type nameArgs struct {
	Name string `salt:"name,required" help:"The file's absolute path."`
}

func (a nameArgs) Validate() error { return hostcmd.Absolute("the file", a.Name) }

type fileArgs struct {
	User     string        `salt:"user" help:"The file's owner."`
	Group    string        `salt:"group" help:"The file's group."`
	Mode     hostfile.Mode `salt:"mode" help:"The file's permissions, in octal."`
	MakeDirs bool          `salt:"makedirs" help:"Make missing parent directories, with the file's owner."`
	DirMode  hostfile.Mode `salt:"dir_mode" help:"The mode of those directories."`
	Backup   modules.Value `salt:"backup" help:"If true or minion, keep the replaced file beside the new one, with the ending .bak."`

	// newMode is for a new file without Mode.
	newMode hostfile.Mode
}

// target is the file of a state.
type target struct {
	fileArgs
	path, what string
	old        hostfile.Info
}

// look examines a state's file, and sends other probes in the same request.
func (a fileArgs) look(ctx context.Context, c *modules.Call, path, what string, others ...modules.Probe) (target, error) {
	t := target{fileArgs: a, path: path, what: what}
	_, err := c.Host.Look(ctx, append(others, hostfile.Stat(path))...)
	if err == nil {
		t.old, err = hostfile.Lookup(ctx, c, path)
	}
	if err == nil && t.old.Exists() && !t.old.IsFile() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	return t, err
}

// repairs returns what an existing file lacks of its owner and mode, and sh that mends that.
func (t target) repairs() (*modules.Map, string) {
	lacks, script, word := value.NewMap(), "", hostfile.Word(t.path)
	if t.User != "" && !t.old.OwnedBy(t.User) {
		lacks.Set("user", t.User)
	}
	if t.Group != "" && !t.old.InGroup(t.Group) {
		lacks.Set("group", t.Group)
	}
	if lacks.Len() > 0 {
		script = "chown -- " + hostfile.Owner{User: t.User, Group: t.Group}.Word() + " " + word + " || exit\n"
	}
	if t.Mode != "" && t.Mode != t.old.Mode {
		lacks.Set("mode", string(t.Mode))
		script += "chmod " + t.Mode.Word() + " " + word
	}
	return lacks, script
}

// decision writes what contents gives if there are changes, and else mends the owner and mode.
func (t target) decision(c *modules.Call, changes *modules.Map, contents func(context.Context) (hostfile.Change, error)) (modules.Decision, error) {
	if changes.Len() == 0 {
		lacks, script := t.repairs()
		if lacks.Len() == 0 {
			return decide.Settled("The %s is in the correct state", t.what)
		}
		return decide.Pending(decide.Outcome(lacks, "The permissions of the %s would have been set", t.what), decide.Outcome(lacks, "The permissions of the %s have been set", t.what),
			func(ctx context.Context) error {
				return c.Do(ctx, modules.Action{Name: "permissions", Script: script, Repeatable: true, Keeps: undo.All(undo.Attributes, t.path)})
			})
	}
	verb := "recreated"
	if !t.old.Exists() {
		verb, t.Mode = "created", cmp.Or(t.Mode, t.newMode)
	}
	return decide.Pending(decide.Outcome(changes, "The %s would have been %s", t.what, verb), decide.Outcome(changes, "The %s has been %s", t.what, verb), func(ctx context.Context) error {
		change, err := contents(ctx)
		if err != nil {
			return err
		}
		change.Path, change.User, change.Group, change.Mode, change.MakeDirs, change.DirMode = t.path, t.User, t.Group, t.Mode, t.MakeDirs, t.DirMode
		if value.Truth(t.Backup) {
			change.Backup = t.path + ".bak"
		}
		_, err = hostfile.Replace(ctx, c, t.old, change)
		return err
	})
}

// current returns the public parts of a file that is to hold nothing else.
func (t target) current(ctx context.Context, c *modules.Call) (contents, error) {
	found, err := material(t.path).examine(ctx, c, "")
	if err == nil && found.hasPrivateKey() {
		err = fmt.Errorf("%s holds a private key, which a %s would replace; keep them in two files", t.path, t.what)
	}
	return found, err
}

// encoding is pem or der.
type encoding string

func (e *encoding) DecodeArg(v modules.Value, _ modules.Origin) error {
	if *e = encoding(value.Str(v)); *e != formatPEM && *e != formatDER {
		return fmt.Errorf("the encoding %s is not supported; only pem and der are", *e)
	}
	return nil
}

func (e encoding) encode(kind string, ders ...[]byte) []byte {
	if e == formatDER {
		return ders[0]
	}
	return encodePEM(kind, ders...)
}
