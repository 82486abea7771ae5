package group_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

func TestOnAHost(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{})

	t.Run("lifecycle through sudo", func(t *testing.T) {
		passes := plantest.New(t, fleet).AsSudo().Lifecycle(t, plantest.Lifecycle{
			Undoes: "group.present group.absent",
			Setup:  "useradd a; useradd b; groupadd old; groupadd -g 2600 mixed; gpasswd -M b,ops mixed; groupadd -g 2700 emptied; gpasswd -M a emptied",
			SLS: `
team: {group.present: [gid: 2500, members: [a, b]]}
twin: {group.present: [gid: 2500, non_unique: true]}
daemons: {group.present: [system: true]}
mixed: {group.present: [addusers: [a], delusers: [b, nobody]]}
emptied: {group.present: [members: []]}
old: group.absent
`,
			Verify: `test "$(getent group team twin mixed emptied old | xargs)" = 'team:x:2500:a,b twin:x:2500: mixed:x:2600:ops,a emptied:x:2700:'
				test "$(getent group daemons | cut -d: -f3)" -lt 1000`,
			Drift:    "groupmod -g 2501 twin; gpasswd -M ops team; groupadd old",
			Snapshot: "cat /etc/group",
		})
		const final = "{'Final': 'All changes applied successfully'}"
		statetest.Changes(t, passes.Applied, map[string]string{
			"team": "{'name': 'team', 'passwd': 'x', 'gid': 2500, 'members': ['a', 'b']}", "mixed": final, "old": "{'old': ''}",
		})
		statetest.Changes(t, passes.Mended, map[string]string{"team": final, "twin": final, "mixed": "{}"})
	})

	t.Run("refusals", func(t *testing.T) {
		states := plantest.New(t, fleet).Apply(`
taken: {group.present: [gid: 0]}
both: {group.present: [members: [ops], addusers: [root]]}
torn: {group.present: [addusers: [ops], delusers: [ops]]}
video: {group.present: [addusers: [ghost]]}
ops: group.absent
`)
		statetest.Refused(t, states, map[string]string{
			"taken": "already taken by group root", "both": "not both", "torn": "both addusers and delusers", "video": "'ghost' does not exist", "ops": "primary group",
		})
		statetest.Changes(t, states, map[string]string{"video": "{'Failed': {'addusers': ['ghost']}}"})
	})

	t.Run("functions", func(t *testing.T) {
		statetest.Calls(t, plantest.New(t, fleet), [][]string{
			{"group.add", "fn", "5000", "True"},
			{"group.chgid", "fn", "5001", "True"},
			{"group.members", "fn", "root,ops", "True"},
			{"group.adduser", "fn", "nobody", "True"},
			{"group.deluser", "fn", "root", "True"},
			{"group.info", "fn", "{'name': 'fn', 'passwd': 'x', 'gid': 5001, 'members': ['ops', 'nobody']}"},
			{"group.delete", "fn", "True"},
			{"group.info", "fn", "{}"},
		}...)
	})

	t.Run("awkward text", func(t *testing.T) {
		p := plantest.New(t, fleet)
		names := statetest.ApplyAwkward(t, p, 24, "group.present", func(_ int, text string) statetest.Args {
			return statetest.Args{"name": text, "members": []string{"ops"}}
		})
		groups := p.Sh("cut -d: -f1,4 /etc/group") + "\n"
		statetest.ApplyAwkward(t, p, 24, "group.absent", func(_ int, text string) statetest.Args { return statetest.Args{"name": text} })
		left := p.Sh("cut -d: -f1,4 /etc/group") + "\n"
		for _, name := range names {
			if line := "\n" + name + ":ops\n"; !strings.Contains(groups, line) || strings.Contains(left, line) {
				t.Errorf("group %q was not made and removed", name)
			}
		}
	})
}
