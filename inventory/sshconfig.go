package inventory

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
	"github.com/sshplan/sshplan/sshexec"
)

// sshConfigLine does not match INI's "host ansible_port=22", or YAML's "host : x".
var sshConfigLine = regexp.MustCompile(`(?i)^(host|include)(\s*=\s*|\s+)[^\s=:,;#][^=#]*(#.*)?$`)

func isSSHConfig(text string) bool {
	for line := range contentLines(text) {
		switch {
		case strings.ContainsRune("hHiI", rune(line[0])) && sshConfigLine.MatchString(line):
			return true
		case !strings.ContainsAny(line, " \t=") || ansible.IsSection(line) || yamlStart.MatchString(line):
			return false
		}
	}
	return false
}

// readSSHConfig adds the hosts that Host lines name in full. Their settings are left in the file,
// which is read at each login, so that Match, tokens and jump hosts work as they do for ssh.
func (l *loader) readSSHConfig(path string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s: an ssh_config is read again to log in, so it cannot be a pipe; save it to a file", path)
	}
	hosts, err := sshexec.ConfiguredHosts(path)
	if err != nil {
		return err
	}
	if len(hosts) == 0 {
		l.warn(path + ": no Host line of this ssh_config names a host in full; a pattern only gives settings")
	}
	if err := l.makeRoom(len(hosts), 0, value.Origin{File: path}); err != nil {
		return err
	}
	file := absolute(path)
	apply := func(h *Host) error {
		h.Endpoint.ConfigFile = file
		return nil
	}
	for _, host := range hosts {
		at := value.Origin{File: host.File, Line: host.Line}
		if host.AliasOf != "" {
			l.warn(errorAt(at, "%s has the HostName of %s, so one machine is two hosts; leave one out of your targets", host.Name, host.AliasOf).Error())
		}
		l.add(host.Name, at, apply)
	}
	return nil
}
