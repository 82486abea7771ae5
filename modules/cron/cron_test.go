package cron_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
	"github.com/sshplan/sshplan/testenv"
)

const marker = "# Lines below here are managed by Salt, do not edit"

func TestOnAHost(t *testing.T) {
	fleet := testenv.System(t, testenv.Options{})

	t.Run("lifecycle through sudo", func(t *testing.T) {
		p := plantest.New(t, fleet).AsSudo()
		p.Write("tab", "{{ minute }} * * * * true {{ user }}")
		passes := p.Lifecycle(t, plantest.Lifecycle{
			Undoes: "cron.present cron.absent cron.env_present cron.env_absent cron.file",
			Setup: `useradd app; printf '%s\n' '1 1 * * * mine' '` + marker + `' OLD=1 '2	2 * * * by  hand' '3 3 * * * adopted' \
				'# SALT_CRON_IDENTIFIER:old' '@weekly old' | crontab -`,
			SLS: `
tidy: {cron.present: [special: '@daily', comment: "two\nlines"]}
backup: {cron.present: [name: backup  now, identifier: nightly, minute: 05, hour: 2, dayweek: MON]}
adopted: {cron.present: [minute: 3, hour: 3, commented: true]}
old: cron.absent
MAILTO: cron.env_present
OLD: cron.env_absent
spread: {cron.present: [user: ops, minute: random, hour: '9:10', identifier: null]}
salt://tab: {cron.file: [user: app, template: jinja, context: {minute: 7}]}
`,
			Verify: `test "$(crontab -l | sort)" = "$(sort <<'END'
1 1 * * * mine
` + marker + `
MAILTO=""
2	2 * * * by  hand
# SALT_CRON_IDENTIFIER:nightly
5 2 * * mon backup  now
# SALT_CRON_IDENTIFIER:adopted
#DISABLED#3 3 * * * adopted
# two
# lines SALT_CRON_IDENTIFIER:tidy
@daily tidy
END
)"
				crontab -u ops -l | sed 1d | xargs | grep -Ex '[0-9]+ (9|10) \* \* \* spread'
				test "$(crontab -u app -l)" = '7 * * * * true app'`,
			Drift:    `crontab -l | sed 's/now$/later/; s/^@daily/1 1 1 1 1/; s/^MAILTO.*/MAILTO=x\nOLD=2/' | crontab -; echo '@daily x' | crontab -u app -`,
			Snapshot: "grep -rv installed.on /var/spool/cron/crontabs | sort",
		})
		statetest.Changes(t, passes.Applied, map[string]string{"backup": "{'root': 'backup  now'}", "old": "{'root': 'old'}", "spread": "{'ops': 'spread'}"})
		statetest.Changes(t, passes.Mended, map[string]string{
			"tidy": "{'root': 'tidy'}", "MAILTO": "{'root': 'MAILTO'}", "OLD": "{'root': 'OLD'}", "spread": "{}", "adopted": "{}",
			"salt://tab": `{'diff': '--- \n+++ \n@@ -1 +1 @@\n-@daily x\n+7 * * * * true app\n'}`,
		})
	})

	t.Run("a login without root has only its own crontab", func(t *testing.T) {
		p := statetest.WithoutRoot(t, fleet)
		states := p.Apply("own: {cron.present: [name: \"true\\n\", user: ops]}\nroots: cron.present")
		statetest.Refused(t, states, map[string]string{"roots": "privileged"})
		if own := states["own"]; own.Name != "true" || !strings.HasSuffix(p.Sh("crontab -u ops -l"), "* * * * * true") {
			t.Errorf("the job is not there: %v", own)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		p := plantest.New(t, fleet)
		p.Sh("useradd kept; echo '@daily mine' | crontab -u kept -")
		statetest.Refused(t, p.Apply(`
minute: {cron.present: [user: kept, minute: 61]}
field: {cron.present: [user: kept, hour: "1 2"]}
lines: {cron.present: [user: kept, name: "a\n* * * * * b"]}
ghost: {cron.present: [user: ghost]}
`), map[string]string{"minute": "bad minute", "field": "not a field", "lines": "Unsupported char", "ghost": "does not exist"})
		p.Sh(`mv /usr/bin/crontab /usr/bin/crontab.real
			printf '#!/bin/sh\ncase $* in *-l) echo disk trouble >&2; exit 1;; esac; exec crontab.real "$@"\n' >/usr/bin/crontab; chmod 755 /usr/bin/crontab`)
		statetest.Refused(t, p.Apply("unread: {cron.present: [user: kept]}"), map[string]string{"unread": "disk trouble"})
		if got := p.Sh("mv /usr/bin/crontab.real /usr/bin/crontab; crontab -u kept -l"); got != "@daily mine" {
			t.Errorf("the crontab became %q", got)
		}
	})

	t.Run("functions", func(t *testing.T) {
		statetest.Calls(t, plantest.New(t, fleet), [][]string{
			{"cron.set_special", "nobody", "@reboot", "up", "identifier=boot", "'new'"},
			{"cron.set_job", "nobody", "1", "2", "3", "4", "5", "job", "'new'"},
			{"cron.set_env", "nobody", "A", "b", "'new'"},
			{"cron.ls", "nobody", "{'pre': [], 'crons': [{'minute': '1', 'hour': '2', 'daymonth': '3', 'month': '4', 'dayweek': '5', " +
				"'identifier': None, 'cmd': 'job', 'comment': None, 'commented': False}], " +
				"'special': [{'spec': '@reboot', 'identifier': 'boot', 'cmd': 'up', 'comment': '', 'commented': False}], 'env': [{'name': 'A', 'value': 'b'}]}"},
			{"cron.rm_job", "nobody", "job", "'removed'"},
			{"cron.rm_env", "nobody", "A", "'removed'"},
			{"cron.raw_cron", "nobody", "'" + marker + `\n# SALT_CRON_IDENTIFIER:boot\n@reboot up\n'`},
		}...)
	})

	t.Run("awkward text", func(t *testing.T) {
		p := plantest.New(t, fleet)
		p.Sh("useradd odd")
		// The 31st of February keeps cron itself from running them.
		accepted := statetest.ApplyAwkward(t, p, 30, "cron.present", func(i int, text string) statetest.Args {
			return statetest.Args{"name": text, "user": "odd", "comment": text, "identifier": fmt.Sprint(i, text), "daymonth": 31, "month": 2}
		})
		tab := p.Sh("crontab -u odd -l") + "\n"
		for _, text := range accepted {
			if !strings.Contains(tab, "\n* * 31 2 * "+strings.TrimSpace(text)+"\n") {
				t.Errorf("the command %q is not in\n%s", text, tab)
			}
		}
		if got := p.Sh("crontab -u odd -l | grep -vc '^#'"); got != fmt.Sprint(len(accepted)) {
			t.Errorf("%s lines are not comments, for %d jobs:\n%s", got, len(accepted), tab)
		}
	})
}
