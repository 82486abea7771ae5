package inventory

import (
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/value"
)

// masterConfiguration stands for the file in faults of Sources.Nodegroups and Sources.RosterDefaults.
const masterConfiguration = "the master's configuration"

func (l *loader) givenDefaults(dir string) ([]setting, error) {
	if l.RosterDefaults == "" {
		return nil, nil
	}
	defaults, err := saltyaml.Load(l.RosterDefaults, saltyaml.Options{Source: func(int) (string, int) { return masterConfiguration, 0 }})
	if err != nil {
		return nil, err
	}
	return l.rosterSettings(settingOf(value.MapOf("roster_defaults", defaults), "roster_defaults"), dir)
}
