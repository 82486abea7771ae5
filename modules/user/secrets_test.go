package user_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// spies go ahead of the programs on PATH. Each notes the arguments of all processes, its own among them.
const spies = `
printf '#!/bin/sh\n{ cat /proc/[0-9]*/cmdline; echo; } 2>/dev/null >>/tmp/processes\nexit 0\n' >/usr/local/bin/snapshot
for name in useradd usermod chpasswd runuser curl git env setsid; do
	real=$(command -v $name) || continue
	printf '#!/bin/sh\nsnapshot\nexec %s "$@"\n' "$real" >/usr/local/sbin/$name
	chmod 755 /usr/local/sbin/$name
done
chmod 755 /usr/local/bin/snapshot; touch /tmp/processes; chmod 666 /tmp/processes`

const withSecrets = `
hashed: {user.present: [password: $6$salt$HUSHhash]}
{% for user in ['root', 'hashed'] %}
as {{ user }}:
  cmd.run:
    - name: 'test "$WORD$(cat)" = HUSHenvHUSHinput && snapshot'
    - env: {WORD: HUSHenv}
    - stdin: HUSHinput
    - runas: {{ user }}
    - timeout: 60
    - unless: test HUSHguard = "$(snapshot)"
{% endfor %}
request: {http.query: [name: 'http://ann:HUSHurl@127.0.0.1:1/', header_dict: {X-Token: HUSHheader}, status: 200]}
download: {file.managed: [name: /tmp/got, source: 'http://ann:HUSHsource@127.0.0.1:1/a', skip_verify: true]}
clone: {git.latest: [name: 'https://127.0.0.1:1/a.git', target: /tmp/clone, https_user: ann, https_pass: HUSHgit]}
`

func testNoSecretOnTheHost(t *testing.T, fleet *testenv.Fleet) {
	p := plantest.New(t, fleet).AsSudo()
	p.Sh(spies)
	defer p.Sh("cd /usr/local/sbin && rm -f useradd usermod chpasswd runuser curl git env setsid")
	states := p.Apply(withSecrets)
	if failed := strings.Join(states.Failed(), " "); failed != "clone download request" {
		t.Fatalf("only what asks a closed port should fail: %s", states)
	}
	processes := p.Sh(`tr '\0' ' ' </tmp/processes`)
	for _, program := range []string{"chpasswd", "runuser", "curl", "git"} {
		if !strings.Contains(processes, "/usr/local/sbin/"+program) {
			t.Errorf("%s was not seen", program)
		}
	}
	if at := strings.Index(processes, "HUSH"); at >= 0 {
		t.Errorf("a process's arguments hold a secret: %s", processes[max(at-200, 0):at+4])
	}
	if left := p.Sh("grep -rlsD skip 'HUS[H]' /var/lib/sshplan /tmp /var/tmp /run /dev/shm /root /home; true"); left != "" {
		t.Errorf("secrets are left in %s", left)
	}
}
