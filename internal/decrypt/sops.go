package decrypt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

var sopsValue = regexp.MustCompile(`ENC\[AES256_GCM,data:[\w+/=]*,iv:`)

// HasSOPS reports whether a text holds a value that sops has encrypted.
func HasSOPS(text string) bool { return sopsValue.MatchString(text) }

// SOPSFile is a file that sops has encrypted.
type SOPSFile struct {
	path, shown string
	// data is without sops's own key.
	data   *value.Map
	isJSON bool
}

// ParseSOPS returns nil unless the text is that of a SOPS file. Shown is its name in messages.
func ParseSOPS(text, path, shown string) *SOPSFile {
	if !HasSOPS(text) {
		return nil
	}
	document, isJSON, _ := parseDocument(text, shown) // what cannot be read is reported as any other file is
	data, _ := document.(*value.Map)
	own, _ := data.Get("sops")
	if metadata, _ := own.(*value.Map); !metadata.Has("mac") && !metadata.Has("lastmodified") {
		return nil
	}
	data.Delete("sops")
	return &SOPSFile{path: path, shown: shown, data: data, isJSON: isJSON}
}

// mayBeWhole reports whether the file has the form that sops gives to one whose
// extension it does not know, such as .sls: all of its text is one value.
func (f *SOPSFile) mayBeWhole() bool {
	return f.isJSON && f.data.Len() == 1 && f.data.Has("data") && filepath.Ext(f.path) != ".json"
}

// SOPS decrypts a file. Its Secrets are the values that were encrypted.
func (d *Decrypter) SOPS(ctx context.Context, f *SOPSFile) (Plain, error) {
	p, err := d.files.get(ctx, f, func() (Plain, error) { return d.runSOPS(ctx, f) })
	if err == nil {
		return p, nil
	}
	err = fmt.Errorf("%s: sops could not decrypt it: %w", f.shown, err)
	if !gapsOf(ctx).excuse(f.shown, err, f.mayBeWhole()) {
		return Plain{}, err
	}
	return Plain{Data: replaceTexts(f.data, value.Origin{}, sopsStandIn)}, nil
}

func (d *Decrypter) runSOPS(ctx context.Context, f *SOPSFile) (p Plain, err error) {
	format := "yaml"
	if f.isJSON {
		format = "json"
	}
	words := []string{"sops", "--decrypt", "--input-type", format, "--output-type", format, f.path}
	text, err := d.run(ctx, program{words: words, timeout: decryptTimeout})
	if err != nil {
		return p, explainSOPS(err)
	}
	if p.Data, _, err = parseDocument(text, f.shown); err != nil {
		return p, unreadable("the decrypted text", err)
	}
	if inner, _ := value.Traverse(p.Data, "data", ":"); f.mayBeWhole() && value.TypeName(inner) == "str" {
		document, _, err := parseDocument(value.Str(inner), f.shown)
		if err != nil {
			return p, unreadable("the decrypted text", err)
		}
		if _, isMap := document.(*value.Map); isMap {
			p.Data = document
		}
	}
	// Lists are compared without their order, as sops may keep comments among their items.
	identify := func(l leaf) string { return value.Repr(value.NewList(value.NewList(l.path...), l.value)) }
	readable := map[string]bool{}
	eachLeaf(f.data, func(l leaf) { readable[identify(l)] = true })
	eachLeaf(p.Data, func(l leaf) {
		if !readable[identify(l)] {
			p.addSecret(l.value, l.at)
		}
	})
	return p, nil
}

// The exit statuses of sops that need words of our own.
const (
	sopsBadMACValue = 24
	sopsBadValue    = 25
	sopsMACMismatch = 51
	sopsNoMAC       = 52
	sopsNoKey       = 128
)

func explainSOPS(err error) error {
	exit, ran := errors.AsType[*exitError](err)
	switch {
	case !ran:
		return err
	case slices.Contains([]int{sopsBadMACValue, sopsBadValue, sopsMACMismatch, sopsNoMAC}, exit.ExitCode()):
		// Its own words have a hash of the plain values.
		return damagedError("MAC mismatch: the file is damaged, or was changed without sops")
	case exit.ExitCode() == sopsNoKey:
		// The reason for each key is drawn as a tree, between general remarks.
		reasons, _, _ := strings.Cut(exit.stderr, "Recovery failed")
		reasons = strings.Replace(reasons, "Failed to get the data key required to decrypt the SOPS file.", "", 1)
		return fmt.Errorf("no key opens it: %w", &exitError{exit.ExitError, strings.ReplaceAll(reasons, " | ", " ")})
	}
	return err
}

// sopsStandIn gives an encrypted value one of its type.
func sopsStandIn(text string, _ value.Origin) value.Value {
	if !HasSOPS(text) {
		return text
	}
	switch _, kind, _ := strings.Cut(text, ",type:"); kind {
	case "int]":
		return 1
	case "float]":
		return 1.0
	case "bool]":
		return true
	}
	return StandIn
}
