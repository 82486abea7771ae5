package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/testenv"
)

func TestPillarAndPasswordsStayOutOfSight(t *testing.T) {
	const plain, secret, password = "pillar-4f1c9e", "secret-77b2d0", "sudo-pass-93aa61"
	r := onSystem(t, testenv.Options{})
	r.Sh(`echo ops:` + password + ` | chpasswd; sed -i 's/NOPASSWD: *//' /etc/sudoers.d/*`)
	roster, _ := os.ReadFile(r.Fleet.SudoRoster)
	r.Roster = r.Write("roster", string(roster)+"  sudo_password: "+password+"\n")
	r.Write("pillar/top.sls", `base: {'*': [keys]}`)
	r.Write("pillar/keys.sls", "{plain: "+plain+", db: {token: "+secret+"}}")
	r.Write("use.sls", `
/etc/app.conf:
  file.managed: [contents: "{{ pillar.plain }} {{ pillar.db.token }}", mode: "0600"]
show:
  cmd.run:
    - name: 'echo {{ pillar.plain }} "$TOKEN"; `+gate+`; exit 1'
    - env: {TOKEN: {{ pillar.db.token }}}
other_user:
  cmd.run:
    - name: 'echo {{ pillar.plain }} >~/seen; until [ -e ~/open ]; do sleep 0.05; done'
    - env: {TOKEN: {{ pillar.db.token }}}
    - runas: ops`)
	r.Sh("echo old >/etc/app.conf")
	run := r.Start("run", r.Write("site.yaml", `all: {salt.state: [tgt: '*', sls: use]}`), "--secret", "*token", "--stream", "-v")
	hidden := func(where, text string, values ...string) {
		t.Helper()
		for _, hidden := range values {
			if strings.Contains(text, hidden) {
				t.Errorf("%s shows %s:\n%s", where, hidden, text)
			}
		}
	}
	const asAnyone = `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' '
setpriv --reuid=nobody --regid=nogroup --clear-groups sh -c 'find /tmp /var/tmp /run /dev/shm /etc/app.conf -type f -exec cat {} +' 2>/dev/null; :`
	r.awaitOn("web1", "test -s /root/log")
	hidden("the host", r.Sh(asAnyone), plain, secret, password)
	r.Sh("touch /root/open")
	r.awaitOn("web1", "test -s /home/ops/seen")
	hidden("the host, under runas", r.Sh(asAnyone), plain, secret, password)
	r.Sh("touch /home/ops/open")

	printed := r.ended(1, run.Wait())
	r.equal("the file", r.Sh("cat /etc/app.conf"), plain+" "+secret)
	r.says(printed.Stdout, plain+" **********")
	hidden("the output", printed.Stdout, secret, password)
	hidden("the progress", printed.Stderr, secret, password)
	hidden("the events", r.plan(0, "events").Stdout, plain, secret, password)
	hidden("the report", r.plan(0, "report").Stdout, plain, secret, password)
	hidden("the host's log", r.Sh("journalctl --no-pager"), plain, secret, password)
	err := filepath.WalkDir(r.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("others may read %s", path)
		}
		text, _ := os.ReadFile(path) // a folder has none
		hidden(path, string(text), password)
		if entry.Name() == "events.jsonl" {
			hidden(path, string(text), plain, secret)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
