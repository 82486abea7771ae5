package pkgrepo

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

const mainKeyring, keyringFolder = "/etc/apt/trusted.gpg", "/etc/apt/trusted.gpg.d"

// removeKeys takes keys out of the keyrings that apt trusts for every repository, as apt-key del would.
func (e *edit) removeKeys(ctx context.Context, c *modules.Call, ids []string) error {
	keyrings, err := trustedKeyrings(ctx, c)
	if err != nil {
		return err
	}
	var removed []string
	for _, keyring := range keyrings {
		current, err := hostfile.Read(ctx, c, keyring)
		if err != nil {
			return err
		}
		keys, err := parseKeys([]byte(current.Text))
		if err != nil && current.Text != "" {
			e.warnings = append(e.warnings, fmt.Sprintf("%s was not searched for the key: %v", keyring, err))
		}
		kept := keys
		for _, id := range ids {
			before := len(kept)
			kept = slices.DeleteFunc(kept, func(k key) bool { return k.hasID(canonicalID(id)) })
			if len(kept) < before && !slices.Contains(removed, id) {
				removed = append(removed, id)
			}
		}
		if len(kept) == len(keys) {
			continue
		}
		if len(kept) == 0 {
			e.remove = append(e.remove, keyring)
			continue
		}
		text, err := formatKeys(kept, path.Ext(keyring) == ".asc")
		if err != nil {
			return err
		}
		e.write = append(e.write, file{path: keyring, text: text})
	}
	if len(removed) > 0 {
		e.changes.Set("keyid", strings.Join(removed, ","))
	}
	return nil
}

func trustedKeyrings(ctx context.Context, c *modules.Call) ([]string, error) {
	out, err := c.Look(ctx, modules.Probe{
		Name:   "pkgrepo.keyrings",
		Script: "for f in " + mainKeyring + " " + keyringFolder + "/*.gpg " + keyringFolder + `/*.asc; do [ ! -f "$f" ] || printf '%s\n' "$f"; done`,
	})
	if err != nil {
		return nil, err
	}
	return strings.FieldsFunc(out.Stdout, func(r rune) bool { return r == '\n' }), out.Err()
}
