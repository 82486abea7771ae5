package project

import "github.com/sshplan/sshplan/internal/value"

// Decrypted returns what the inventory decrypted or took from sdb. All of it is secret.
func (p *Project) Decrypted() []value.Value {
	if p.Inventory == nil {
		return nil
	}
	return p.Inventory.Secrets()
}
