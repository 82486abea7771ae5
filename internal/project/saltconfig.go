package project

import (
	"cmp"
	"fmt"

	"github.com/sshplan/sshplan/internal/saltconfig"
)

// withSaltConfig fills in what the flags leave open. The job keeps the settings, and not the file's name, so a resume does not read it.
func (o Options) withSaltConfig(warn func(string)) (Options, error) {
	if o.SaltConfig == "" {
		return o, nil
	}
	config, err := saltconfig.Read(absolute(o.SaltConfig))
	if err != nil {
		return o, fmt.Errorf("--salt-config: %w", err)
	}
	for _, warning := range config.Warnings {
		if warn != nil {
			warn(warning)
		}
	}
	fill := func(flag *[]string, setting []string) {
		if len(*flag) == 0 {
			*flag = setting
		}
	}
	if len(o.Roots)+len(config.Roots) == 0 {
		return o, fmt.Errorf("--salt-config: none of the file_roots of %s is there; pass --root", o.SaltConfig)
	}
	fill(&o.Roots, config.Roots)
	fill(&o.PillarRoots, config.PillarRoots)
	fill(&o.Inventory, config.Rosters)
	if o.GPGHome == "" {
		o.GPGHome = config.GPGHome
	}
	o.SaltConfig, o.Master = "", &config.Settings
	return o, nil
}

func (p *Project) master() *saltconfig.Settings {
	return cmp.Or(p.Options.Master, &saltconfig.Settings{})
}
