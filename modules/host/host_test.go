package host_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

func TestDistroHosts(t *testing.T) { plantest.EachToolset(t, testOnAHost) }

func testOnAHost(t *testing.T, d testenv.Distro) {
	fleet := plantest.OnDistro(t, d).Fleet

	t.Run("lifecycle through sudo", func(t *testing.T) {
		passes := plantest.New(t, fleet).AsSudo().Lifecycle(t, plantest.Lifecycle{
			Undoes: "host.present host.absent host.only",
			Setup:  `chmod 644 /etc/hosts; printf '\n# note\n192.0.2.1   moved  stays # why\n192.0.2.2 old\n192.0.2.3 a\n192.0.2.9   untouched\n192.0.2.3 b' >>/etc/hosts`,
			SLS: `
db: {host.present: [ip: [192.0.2.10, '2001:db8::1'], comment: the database]}
moved: {host.present: [ip: 192.0.2.10, clean: true]}
old: {host.absent: [ip: 192.0.2.2]}
192.0.2.3: {host.only: [hostnames: [c, a]]}
`,
			Verify: `test "$(sed 1,2d /etc/hosts)" = "$(printf '\n# note\n192.0.2.1\t\tstays\t\t# why\n192.0.2.3\t\tc a\n192.0.2.9   untouched
192.0.2.10\t\tdb moved\t\t# the database\n2001:db8::1\t\tdb\t\t# the database')"
				! command -v getent || getent hosts moved | grep -q '^192.0.2.10 '; test "$(stat -c %a /etc/hosts)" = 644`,
			Drift:    `sed -i 's/the database/other/; s/c a$/a c/' /etc/hosts; echo 192.0.2.2 old moved >>/etc/hosts`,
			Snapshot: "cat /etc/hosts",
		})
		moved := "{'added': {'192.0.2.10': ['moved']}, 'removed': {'192.0.2.1': ['moved']}}"
		statetest.Changes(t, passes.Predicted, map[string]string{"moved": moved, "old": "{}"})
		statetest.Changes(t, passes.Applied, map[string]string{"moved": moved, "old": "{'host': 'old'}", "192.0.2.3": "{'192.0.2.3': {'old': 'a b', 'new': 'c a'}}"})
		statetest.Changes(t, passes.Mended, map[string]string{"db": "{'comment_added': {'192.0.2.10': ['the database'], '2001:db8::1': ['the database']}}"})
	})

	if d != testenv.Debian12 { // the rest is the controller's work
		return
	}

	t.Run("another address is a warning, and a bad one a failure", func(t *testing.T) {
		states := plantest.New(t, fleet).Apply("localhost: {host.present: [ip: '::1']}\nbad: {host.present: [ip: 1.2.3]}")
		statetest.Refused(t, states, map[string]string{"bad": "Invalid IP Address"})
		if warnings, _ := states["localhost"].All.Get("warnings"); !strings.Contains(fmt.Sprint(warnings), "127.0.0.1") {
			t.Errorf("the warnings are %v", warnings)
		}
	})

	t.Run("functions, on the file that the pillar names", func(t *testing.T) {
		const other = `--pillar={hosts.file: /tmp/hosts}`
		statetest.Calls(t, plantest.New(t, fleet), [][]string{
			{"hosts.set_host", "192.0.2.1", "a b", "note", other, "True"},
			{"hosts.add_host", "192.0.2.1", "c", other, "True"},
			{"hosts.rm_host", "192.0.2.1", "a", other, "True"},
			{"hosts.list_hosts", other, "{'192.0.2.1': {'aliases': ['b', 'c'], 'comment': 'note'}}"},
			{"hosts.has_pair", "192.0.2.1", "a", other, "False"},
			{"hosts.get_ip", "localhost", "'127.0.0.1'"},
			{"hosts.get_alias", "127.0.1.1", "['web1']"},
		}...)
	})

	t.Run("awkward text", func(t *testing.T) {
		p := plantest.New(t, fleet)
		accepted := statetest.ApplyAwkward(t, p, 30, "host.present", func(i int, text string) statetest.Args {
			return statetest.Args{"name": "h" + text, "ip": fmt.Sprint("198.51.100.", i), "comment": text}
		})
		for i, text := range accepted {
			want := strings.Join(strings.Fields(fmt.Sprintf("198.51.100.%d h%s", i, text)), " ")
			if got := strings.Join(strings.Fields(p.Sh(fmt.Sprint("getent hosts 198.51.100.", i))), " "); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
