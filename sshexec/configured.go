package sshexec

import "github.com/sshplan/sshplan/sshexec/internal/sshconfig"

// A ConfiguredHost is a name that a Host line spells out.
type ConfiguredHost = sshconfig.NamedHost

// ConfiguredHosts returns the hosts of an ssh_config and of the files that it includes, each once, in their order. It runs nothing.
func ConfiguredHosts(file string) ([]ConfiguredHost, error) {
	config, err := sshconfig.Load(file, sshconfig.CurrentLocal())
	if err != nil {
		return nil, err
	}
	return config.NamedHosts(), nil
}
