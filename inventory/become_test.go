package inventory

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/sshexec"
)

func TestBecomeAndSSHCommandInARoster(t *testing.T) {
	dir := inFolder(t, files{"team/bin/login": "#!/bin/sh\n", "team/roster": `
defaults: {become: doas, ssh_command: tsh ssh --proxy 'a b'}
a:
b: {sudo: false, ssh_command: none}
c: {become: su, sudo_user: app, become_exe: sudo su, become_flags: [-l], ssh_command: [bin/login, two words]}
d: {become: false, ssh_command: ssh}
`})
	wantEndpoints(t, load(t, "team/roster"),
		sshexec.Endpoint{Name: "a", Sudo: true, Become: "doas", SSHCommand: []string{"tsh", "ssh", "--proxy", "a b"}},
		sshexec.Endpoint{Name: "b", SSHCommand: []string{}},
		sshexec.Endpoint{
			Name: "c", Sudo: true, Become: "su", SudoUser: "app", BecomeExe: []string{"sudo", "su"}, BecomeFlags: []string{"-l"},
			SSHCommand: []string{dir + "/team/bin/login", "two words"},
		},
		sshexec.Endpoint{Name: "d", SSHCommand: []string{"ssh"}})

	for entry, words := range map[string]string{
		"become: pbrun":       `roster:2: become must be sudo, doas, su or false, not "pbrun"`,
		"become_user: app":    "did you mean 'sudo_user'?",
		"ssh_command: ''":     "roster:2: ssh_command names no program",
		`ssh_command: ssh "x`: "roster:2: ssh_command: ",
	} {
		inFolder(t, files{"roster": "a:\n  " + entry + "\n"})
		if _, _, err := tryLoad(t, "roster"); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", entry, err, words)
		}
	}
}

func TestBecomeAndSSHCommandInAnsible(t *testing.T) {
	inFolder(t, files{"hosts": `
a ansible_become_method=community.general.doas ansible_become_exe=/opt/doas
b ansible_become_method=su ansible_su_user=app ansible_su_pass=x ansible_become_flags='-s /bin/bash'
c ansible_su_user=unused ansible_ssh_executable=/opt/ssh ansible_ssh_args=-K
d ansible_become_method=pbrun
[all:vars]
ansible_become=true
`})
	wantEndpoints(t, load(t, "hosts"),
		sshexec.Endpoint{Name: "a", Sudo: true, Become: "doas", BecomeExe: []string{"/opt/doas"}},
		sshexec.Endpoint{Name: "b", Sudo: true, Become: "su", SudoUser: "app", SudoPassword: "x", BecomeFlags: []string{"-s", "/bin/bash"}},
		sshexec.Endpoint{Name: "c", Sudo: true, SSHCommand: []string{"/opt/ssh"}, SSHOptions: []string{"GSSAPIAuthentication=yes", "GSSAPIDelegateCredentials=yes"}},
		sshexec.Endpoint{Name: "d", Sudo: true, Down: "its ansible_become_method is 'pbrun', and plan knows only sudo, doas and su"})
}
