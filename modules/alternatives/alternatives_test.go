package alternatives_test

import (
	"fmt"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

func TestOnAHost(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{})

	t.Run("lifecycle through sudo", func(t *testing.T) {
		passes := plantest.New(t, fleet).AsSudo().Lifecycle(t, plantest.Lifecycle{
			Undoes: "alternatives.install alternatives.set alternatives.remove alternatives.auto",
			Setup: `add() { update-alternatives --install /usr/bin/$1 $1 $2 $3 --slave /usr/bin/$1.1 $1.1 /bin/sh; }
				add last /bin/ls 1; add shrunk /bin/ls 1; add shrunk /bin/lsblk 2; add best /bin/ls 1; add best /bin/cat 2; update-alternatives --set best /bin/ls`,
			SLS: `
high: {alternatives.install: [name: tool, link: /usr/bin/tool, path: /bin/lsblk, priority: 20]}
low: {alternatives.install: [name: tool, link: /usr/bin/tool, path: /bin/ls, priority: -5]}
tool: {alternatives.set: [path: /bin/ls, require: [alternatives: low]]}
shrunk: {alternatives.remove: [path: /bin/lsblk]}
last: {alternatives.remove: [path: /bin/ls]}
best: alternatives.auto
`,
			Verify: `test /usr/bin/tool -ef /bin/ls; test "$(update-alternatives --list tool | xargs)" = '/bin/ls /bin/lsblk'
				test /usr/bin/shrunk -ef /bin/ls; test ! -h /usr/bin/last; test /usr/bin/best -ef /bin/cat`,
			Drift:    "update-alternatives --remove tool /bin/ls; update-alternatives --set best /bin/cat; update-alternatives --install /usr/bin/last last /bin/ls 1",
			Snapshot: "update-alternatives --get-selections",
		})
		statetest.Changes(t, passes.Applied, map[string]string{
			"low":  "{'name': 'tool', 'link': '/usr/bin/tool', 'path': '/bin/ls', 'priority': -5}",
			"tool": "{'path': '/bin/ls'}", "shrunk": "{'path': '/bin/ls'}", "last": "{'path': ''}",
		})
		statetest.Changes(t, passes.Mended, map[string]string{"high": "{}", "tool": "{'path': '/bin/ls'}", "best": "{'result': ''}"})
	})

	t.Run("a link that was moved by hand is not in auto mode", func(t *testing.T) {
		plantest.New(t, fleet).Lifecycle(t, plantest.Lifecycle{
			Setup:  "for choice in '/bin/ls 1' '/bin/cat 2'; do update-alternatives --install /usr/bin/moved moved $choice; done; ln -sf /bin/ls /etc/alternatives/moved",
			SLS:    "moved: alternatives.auto",
			Verify: "test /usr/bin/moved -ef /bin/cat",
		})
	})

	t.Run("refusals", func(t *testing.T) {
		statetest.Refused(t, plantest.New(t, fleet).Apply(`
missing: {alternatives.install: [link: /usr/bin/missing, path: /bin/none, priority: 1]}
pager: {alternatives.set: [path: /bin/mor]}
unknown: alternatives.auto
`), map[string]string{"missing": "/bin/none doesn't exist", "pager": "doesn't exist", "unknown": "no alternatives for unknown"})
	})

	t.Run("functions, and Red Hat's records", func(t *testing.T) {
		p := plantest.New(t, fleet)
		p.Sh(`mkdir /var/lib/alternatives; printf 'auto\n/usr/bin/mta\nman\n/man\n\n/a\n@family@10 sendmail\n\n/b\n5\n/b.1\n' >/var/lib/alternatives/mta`)
		statetest.Calls(t, p, [][]string{
			{"alternatives.check_exists", "mta", "/b", "True"},
			{"alternatives.check_exists", "mta", "/b.1", "False"},
			{"alternatives.show_link", "mta", "'/usr/bin/mta'"},
			{"alternatives.show_current", "mta", "False"},
			{"alternatives.install", "fn", "/usr/bin/fn", "/bin/ls", "1", "'update-alternatives: using /bin/ls to provide /usr/bin/fn (fn) in auto mode'"},
			{"alternatives.check_installed", "fn", "/bin/ls", "True"},
		}...)
	})

	t.Run("awkward text", func(t *testing.T) {
		p := plantest.New(t, fleet)
		accepted := statetest.ApplyAwkward(t, p, 24, "alternatives.install", func(i int, text string) statetest.Args {
			return statetest.Args{"name": text, "link": fmt.Sprint("/opt/", i, text), "path": "/bin/ls", "priority": 1}
		})
		for i, text := range accepted {
			if got := p.Sh("readlink " + shell.Quote(fmt.Sprint("/opt/", i, text))); got != "/etc/alternatives/"+text {
				t.Errorf("the link for %q leads to %q", text, got)
			}
		}
	})
}
