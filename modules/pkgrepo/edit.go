package pkgrepo

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

// edit is what must be done to a host. It is empty if it has no changes.
type edit struct {
	changes  *value.Map
	key      *file
	write    []file
	remove   []string
	script   string // runs last
	lasting  string // what of the script cannot be taken back
	refresh  bool
	warnings []string
}

func change(old, now value.Value) *value.Map { return value.MapOf("old", old, "new", now) }

// leave adds a file from which something was taken. It goes if nothing is left, unless it is apt's main one.
func (e *edit) leave(f file) {
	if strings.TrimSpace(f.text) == "" && f.path != mainList {
		e.remove = append(e.remove, f.path)
	} else {
		e.write = append(e.write, f)
	}
}

func (f file) save(ctx context.Context, c *modules.Call, mode hostfile.Mode) error {
	return hostfile.Write(ctx, c, hostfile.Change{Path: f.path, Data: []byte(f.text), Mode: mode, MakeDirs: true, DirMode: "0755"})
}

// apply also returns the paths that it changed, for the report of a failure.
func (e edit) apply(ctx context.Context, c *modules.Call) (changed []string, err error) {
	packager.SourcesChanged(c.Host)
	// apt reads a key as a user of its own, whatever the login's umask.
	if e.key != nil {
		if err := e.key.save(ctx, c, "0644"); err != nil {
			return changed, err
		}
		changed = append(changed, e.key.path)
	}
	for _, f := range e.write {
		if err := f.save(ctx, c, ""); err != nil {
			return changed, err
		}
		changed = append(changed, f.path)
	}
	if len(e.remove) > 0 {
		return changed, c.Do(ctx, modules.Action{Name: "remove", Script: "rm -f -- " + shell.Join(e.remove...), Repeatable: true})
	}
	return changed, nil
}

func (e edit) decision(c *modules.Call, predicted modules.Outcome, done, failure string) modules.Decision {
	predicted.Warnings = e.warnings
	return modules.Decision{Outcome: predicted, Keeps: e.keeps(), Act: func(ctx context.Context) (modules.Outcome, error) {
		outcome := modules.Outcome{Warnings: e.warnings}
		changed, err := e.apply(ctx, c)
		if err == nil && e.script != "" {
			err = c.Do(ctx, modules.Action{Name: "configure", Script: e.script})
		}
		if err != nil {
			if len(changed) > 0 {
				outcome.Changes = value.MapOf("files", value.Strings(changed))
			}
			return outcome, fmt.Errorf("%s: %w", failure, err)
		}
		outcome.Changes = e.changes
		if e.refresh {
			if _, err := c.Run(ctx, "pkg.refresh_db", modules.Args{}); err != nil {
				return outcome, fmt.Errorf("%s: its files were changed, but the refresh then failed: %w", failure, err)
			}
		}
		outcome.Comment = done
		return outcome, nil
	}}
}
