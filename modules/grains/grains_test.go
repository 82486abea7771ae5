package grains_test

import (
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

func TestGrainsAreKeptOnTheHost(t *testing.T) {
	p := plantest.New(t, testenv.System(t, testenv.Options{Hosts: 1}))

	t.Run("functions", func(t *testing.T) {
		p := p.With(t)
		for _, c := range []struct {
			words []string
			want  string
		}{
			{[]string{"grains.setval", "rack", "7"}, "{'rack': 7}"},
			{[]string{"grains.append", "app:roles", "[web, db]"}, "{'app': {'roles': ['web', 'db']}}"},
			{[]string{"grains.remove", "app:roles", "web"}, "{'app': {'roles': ['db']}}"},
			{[]string{"grains.set", "app", "x"}, `{'comment': "The key 'app' exists but is a dict or a list. Use 'force=True' to overwrite.", 'changes': {}, 'result': False}`},
			{[]string{"grains.delkey", "rack"}, "{'comment': '', 'changes': {'rack': None}, 'result': True}"},
			{[]string{"grains.item", "rack", "app:roles:0", "os", "init"}, "{'rack': '', 'app:roles:0': 'db', 'os': 'Debian', 'init': 'systemd'}"},
			{[]string{"network.interface", "lo"}, "[{'address': '127.0.0.1', 'netmask': '255.0.0.0', 'broadcast': None, 'label': 'lo'}]"},
		} {
			if got, _ := p.Exec(c.words[0], c.words[1:]...); value.Repr(got) != c.want {
				t.Errorf("%v: got %s, want %s", c.words, value.Repr(got), c.want)
			}
		}
	})

	t.Run("states", func(t *testing.T) {
		const before = `mkdir -p /etc/salt; printf 'old: 1\nkept: yes\nteams: [a, b]\n' >/etc/salt/grains`
		p.With(t).Lifecycle(t, plantest.Lifecycle{
			Undoes: "grains.present grains.absent grains.list_present grains.list_absent grains.append",
			Setup:  before, Drift: before, Snapshot: "cat /etc/salt/grains",
			SLS: `
site:room: {grains.present: [value: '010']}
old: {grains.absent: [destructive: true]}
join: {grains.list_present: [name: teams, value: [b, c]]}
leave: {grains.list_absent: [name: teams, value: a]}
add: {grains.append: [name: teams, value: d]}
kept: grains.exists`,
			Verify: `[ "$(tr '\n' '|' </etc/salt/grains)" = "kept: true|site:|  room: '010'|teams:|- b|- c|- d|" ]`,
		})
	})
}
