package project

import (
	"os"

	"github.com/sshplan/sshplan/internal/value"
)

// Needs says which of the inventory's secrets a command cannot do without.
type Needs int

const (
	// NeedsAll is for a command that logs in.
	NeedsAll Needs = iota
	// NeedsNoVault is for listing hosts, and NeedsNone for a check. What cannot be read is then a warning.
	NeedsNoVault
	NeedsNone
)

// Decrypted returns what the inventory decrypted or took from sdb. All of it is secret.
func (p *Project) Decrypted() []value.Value {
	if p.Inventory == nil {
		return nil
	}
	return p.Inventory.Secrets()
}

// HasVaultPassword reports whether a password for Ansible Vault has been named.
func (p *Project) HasVaultPassword() bool {
	return p.Options.VaultPasswordFile != "" || os.Getenv("ANSIBLE_VAULT_PASSWORD_FILE") != ""
}
