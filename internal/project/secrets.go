package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
)

// MayHaveSecrets reports, without rendering anything, whether some host's pillar could hold a secret.
func (p *Project) MayHaveSecrets() bool {
	return len(p.Options.Secrets) > 0 || p.Options.SecretCommand != "" || p.pillarMayHaveSecrets()
}

// CommandPillar returns what --pillar-command and, over that, --secret-command print for a host. Hide is told the secrets.
func (p *Project) CommandPillar(ctx context.Context, host string, hide func(...value.Value)) (*value.Map, error) {
	pillar := value.NewMap()
	for _, command := range p.commands {
		printed, err := p.decrypter.Pillar(ctx, command, host)
		if err != nil {
			return nil, err
		}
		hide(printed.Secrets...)
		data, _ := printed.Data.(*value.Map)
		value.Merge(pillar, data, false)
	}
	return pillar, nil
}

// pillarCommands returns the commands of the options, in the order in which they are merged.
func (o Options) pillarCommands() (commands []decrypt.Command, err error) {
	add := func(flag, text string, secret bool) {
		if words, fault := (shell.Splitter{}).Split(text); fault != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", flag, fault))
		} else if len(words) > 0 {
			commands = append(commands, decrypt.Command{Flag: flag, Words: words, Secret: secret})
		}
	}
	add("--pillar-command", o.PillarCommand, false)
	add("--secret-command", o.SecretCommand, true)
	return commands, err
}

// withSecretPaths returns the options with change applied to the paths of keys and of pillar commands.
func (o Options) withSecretPaths(change func(path string) string) Options {
	for _, path := range []*string{&o.GPGHome, &o.VaultPasswordFile} {
		if *path != "" {
			*path = change(*path)
		}
	}
	for _, command := range []*string{&o.PillarCommand, &o.SecretCommand} {
		if _, err := os.Stat(*command); err == nil && strings.ContainsAny(*command, `/\`) {
			*command = shell.Join(*command) // a path is one word, even with spaces
		}
		if changed, err := AnchorSSHCommand(*command, change); err == nil { // else Open says what is wrong
			*command = changed
		}
	}
	return o
}
