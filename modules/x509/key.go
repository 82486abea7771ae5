package x509

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

type keyOptions struct {
	Algorithm  string `salt:"algo" default:"rsa" help:"rsa, ec or ed25519."`
	Size       int    `salt:"keysize,alias=bits" help:"For rsa, by default 2048. For ec, 256 (the default), 384 or 521."`
	Passphrase string `salt:"passphrase,secret" help:"Encrypt the key with this."`
	Encoding   string `salt:"encoding" default:"pem" help:"Only pem is supported."`
}

func (a keyOptions) size() int {
	return cmp.Or(a.Size, map[string]int{"rsa": 2048, "ec": 256}[a.Algorithm])
}

func (a keyOptions) check() error {
	switch size := a.size(); {
	case a.Encoding != formatPEM:
		return fmt.Errorf("the encoding %s is not supported for a private key; only pem is", a.Encoding)
	case a.Algorithm == "rsa" && size >= 1024 && size <= 16384:
	case a.Algorithm == "ec" && (size == 256 || size == 384 || size == 521):
	case a.Algorithm == "ed25519" && size == 0:
	default:
		return errors.New("expected the algo rsa with a keysize of 1024 to 16384, ec with 256, 384 or 521, or ed25519 with none")
	}
	return nil
}

type keyArgs struct {
	nameArgs
	keyOptions
	New       bool `salt:"new" help:"Make a new key on every run. With a prereq on a certificate, that is on each renewal."`
	Overwrite bool `salt:"overwrite" help:"Replace a file that is no key, or that the passphrase does not open."`
	fileArgs
}

func (a keyArgs) Validate() error { return cmp.Or(a.nameArgs.Validate(), a.check()) }

// describeKey returns Salt's name for a key's algorithm, and its size if it has one.
func describeKey(key crypto.PublicKey) (algorithm string, size int) {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return "rsa", key.N.BitLen()
	case *ecdsa.PublicKey:
		return "ec", key.Params().BitSize
	case ed25519.PublicKey:
		return "ed25519", 0
	}
	return "unknown", 0
}

func (a keyOptions) generate() []string {
	words := []string{"genpkey", "-algorithm", strings.ToUpper(a.Algorithm)}
	switch a.Algorithm {
	case "rsa":
		return append(words, "-pkeyopt", fmt.Sprint("rsa_keygen_bits:", a.size()))
	case "ec":
		return append(words, "-pkeyopt", fmt.Sprint("ec_paramgen_curve:P-", a.size()), "-pkeyopt", "ec_param_enc:named_curve")
	}
	return words
}

// staging returns contents that openssl writes into a private file beside the target. passFlag is its option for the new passphrase.
func (a keyOptions) staging(c *modules.Call, words []string, passFlag string) func(context.Context) (hostfile.Change, error) {
	if a.Passphrase != "" {
		words = append(words, "-aes256", passFlag, "env:PLAN_PASSPHRASE")
	}
	stage := func(ctx context.Context, dir string) (string, error) {
		path, err := c.Host.Stage(ctx, hostfile.ContentOf(nil), dir)
		if err != nil {
			return "", err
		}
		script := needOpenSSL + "PLAN_PASSPHRASE=" + shell.Quote(a.Passphrase) + " openssl " + shell.Join(words...) + " >" + hostfile.Word(path)
		return path, c.Do(ctx, modules.Action{Name: "genpkey " + path, Script: script, Repeatable: true, Harmless: true, Quiet: true})
	}
	return func(context.Context) (hostfile.Change, error) { return hostfile.Change{Stage: stage}, nil }
}

func keyManaged(ctx context.Context, c *modules.Call, a keyArgs) (modules.Decision, error) {
	a.Mode = cmp.Or(a.Mode, "0400")
	t, err := a.look(ctx, c, a.Name, "private key", material(a.Name).probes(a.Passphrase)...)
	if err != nil {
		return modules.Decision{}, err
	}
	generate := a.staging(c, a.generate(), "-pass")
	switch {
	case !t.old.Exists() || t.old.Size == 0:
		return t.decision(c, modules.MapOf("created", a.Name), generate)
	case a.New:
		return t.decision(c, modules.MapOf("replaced", a.Name), generate)
	}
	found, err := material(a.Name).examine(ctx, c, a.Passphrase)
	if err != nil {
		return modules.Decision{}, err
	}
	key, err := found.publicKey()
	switch {
	case !found.hasPrivateKey() && !a.Overwrite:
		return modules.Decision{}, fmt.Errorf("%s is not a private key in PEM. Pass overwrite: true to replace it", a.Name)
	case err != nil && !a.Overwrite:
		return modules.Decision{}, fmt.Errorf("%w. Pass overwrite: true to replace it", err)
	case found.kind == lockedKey && err != nil:
		return t.decision(c, modules.MapOf("passphrase", true, "created", a.Name), generate)
	case !found.hasPrivateKey() || err != nil:
		return t.decision(c, modules.MapOf("created", a.Name), generate)
	}
	changes := value.NewMap()
	if found.kind == plainKey && a.Passphrase != "" {
		changes.Set("passphrase", true)
	}
	switch algorithm, size := describeKey(key); {
	case algorithm != a.Algorithm:
		changes.Set("algo", a.Algorithm)
	case size != a.size():
		changes.Set("keysize", a.size())
	default: // the key stays, and at most gets its passphrase
		generate = a.staging(c, []string{"pkey", "-in", a.Name}, "-passout")
	}
	return t.decision(c, changes, generate)
}
