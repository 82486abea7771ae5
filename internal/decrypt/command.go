package decrypt

import (
	"context"
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// Command is a program that prints a host's pillar.
type Command struct {
	// Flag names it in messages, and is unique in a job.
	Flag  string
	Words []string
	// Secret says that all values that it prints are secret.
	Secret bool
}

type commandKey struct{ flag, host string }

// Pillar runs a command for a host. The Data is a *value.Map, or nil if it printed nothing.
func (d *Decrypter) Pillar(ctx context.Context, c Command, host string) (Plain, error) {
	p, err := d.commands.get(ctx, commandKey{c.Flag, host}, func() (p Plain, err error) {
		text, err := d.run(ctx, program{words: append(slices.Clone(c.Words), host), dir: d.options.Dir, timeout: d.commandTimeout})
		if err != nil {
			return p, err
		}
		if p.Data, _, err = parseDocument(text, c.Flag); err != nil {
			return p, unreadable("its output", err)
		}
		if _, isMap := p.Data.(*value.Map); !isMap && p.Data != nil {
			return p, damagedError("it printed a " + value.TypeName(p.Data) + ", not a map")
		}
		if c.Secret {
			eachLeaf(p.Data, func(l leaf) { p.addSecret(l.value, l.at) })
		}
		return p, nil
	})
	if err == nil {
		return p, nil
	}
	err = fmt.Errorf("%s %s failed for %s: %w", c.Flag, c.Words[0], host, err)
	if gapsOf(ctx).excuse(c.Flag, err, true) {
		return Plain{}, nil
	}
	return Plain{}, err
}
