package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/tests/plantest"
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

// noneShown fails if a text, the last job's events or report, or any file of the jobs holds one of the marks.
func (r rig) noneShown(marks []string, results ...plantest.Result) {
	r.t.Helper()
	places := map[string]string{"the events": r.plan(0, "events").Stdout, "the report": r.plan(0, "report").Stdout}
	for i, result := range results {
		places[fmt.Sprint("output ", i)] = result.Stdout + result.Stderr
	}
	err := filepath.WalkDir(r.StateDir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path) // a folder has none
		places[path] = string(text)
		return err
	})
	if err != nil {
		r.t.Fatal(err)
	}
	for place, text := range places {
		for _, mark := range marks {
			if at := strings.Index(strings.ToLower(text), strings.ToLower(mark)); at >= 0 {
				r.t.Errorf("%s shows %s: %s", place, mark, text[max(0, at-200):min(len(text), at+100)])
			}
		}
	}
}

// withSecret makes pw a generated secret, and returns what would betray it.
func (r rig) withSecret(seed int) (marks []string) {
	part, sign := rapid.StringMatching(`Q[a-z]{8}[0-9]`), rapid.SampledFrom([]string{"'", `"`, `\`, "é", "<&", ": ", " #", "$"})
	start, end := part.Example(seed), part.Example(seed+100)
	text := start + sign.Example(seed) + strings.Repeat(" and so on", seed%2*9) + sign.Example(seed+100) + end
	r.Write("pillar/top.sls", `base: {'*': [p]}`)
	r.Write("pillar/p.sls", "pw: "+strconv.Quote(text))
	return []string{start, end, base64.StdEncoding.EncodeToString([]byte(text))[:12], fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
}

const showsSecrets = `
{% for made in [pillar.pw, pillar.pw | upper, pillar.pw | base64_encode, pillar.pw | urlencode, {'k': pillar.pw} | yaml, {'k': pillar.pw} | json] %}
echo{{ loop.index }}: {cmd.run: [name: {{ ('echo ' ~ made | quote) | json }}]}
{% endfor %}
{% for format in ['yaml', 'json'] %}
{{ format }}: {file.serialize: [name: {{ pillar.dir }}/{{ format }}, serializer: {{ format }}, dataset: {plain: readable, k: {{ pillar.pw | json }} }]}
{% endfor %}
whole: {file.managed: [name: {{ pillar.dir }}/whole, contents_pillar: pw]}
digest: {module.run: [hashutil.sha256_digest: [{{ pillar.pw | json }}]]}
fails: {cmd.run: [name: 'echo {{ salt['hashutil.base64_b64encode'](pillar.pw) }} >&2; cat {{ pillar.dir }}/whole; test -e {{ pillar.dir }}/well']}
`

func TestGeneratedSecretsAreNeverShown(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	for seed, format := range output.Formats {
		r.sub(format, func(r rig) {
			marks, dir := r.withSecret(seed), r.Sh("mktemp -d ~/XXXXXX")
			plan := func(status int, args ...string) plantest.Result {
				return r.plan(status, append(args, "pillar={dir: "+dir+"}", "--secret", "pw", "--out", format, "-v")...)
			}
			r.Sh("cd " + dir + " && echo {} | tee yaml json whole")
			r.Write("s.sls", showsSecrets)
			failed := plan(1, "apply", "--stream", "*", "s")
			r.says(failed.Stdout, "**********")
			if format != "table" { // which has no changes
				r.says(failed.Stdout, "plain", "readable")
			}
			r.noneShown(marks, failed)

			// The resume knows another secret, and has the changes of the first try to report.
			r.withSecret(seed + 50)
			r.Sh("touch " + dir + "/well")
			r.noneShown(marks, r.plan(0, "resume", "--accept-changes", "--out", format))

			marks = r.withSecret(seed + 50)
			shown := []plantest.Result{r.plan(0, "exec", "*", "cmd.run", "cat "+dir+"/whole", "--secret", "pw", "--out", format)}
			broken := []string{
				"{{ raise(pillar.pw | upper) }}", "a: [{{ pillar.pw | base64_encode }} {{ pillar.pw }}",
				"a: {test.nop: [], cmd.run: [{{ pillar.pw | json }}: 1]}", "{{ pillar.pw | json }}: {no.such: []}",
			}
			r.Write("bad.sls", broken[seed%len(broken)])
			shown = append(shown, plan(1, "apply", "*", "bad"), plan(1, "check", "bad"))
			r.Write("pillar/p.sls", "pw: "+marks[0]+"\nbroken: [")
			r.noneShown(marks, append(shown, plan(1, "apply", "*", "s"), plan(1, "check", "s"))...)
		})
	}
}

func TestSecretsOutsideOfStates(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	marks, dir := []string{"HUSH", "aaaa"}, r.Sh("mktemp -d ~/XXXXXX")
	r.Write("pillar/top.sls", `base: {'*': [p]}`)
	r.Write("pillar/p.sls", "pw: HUSHaaaa")
	r.noneShown(marks, r.plan(0, "exec", "* or HUSHaaaa", "cmd.run", "echo HUSHaaaa", "--reason", "HUSHaaaa", "--secret", "pw", "-v"))

	// The secret comes in two chunks, with some of stderr between them.
	script := fmt.Sprintf(`printf 'a\nHU\123H'; echo between >&2; until [ -e %s/open ]; do sleep 0.05; done; printf 'aa\141a\n'`, dir)
	run := r.Start("exec", "*", "cmd.run_all", script, "--secret", "pw", "--stream")
	r.awaitProgress(run.Stderr, "between")
	r.Sh("touch " + dir + "/open")
	streamed := r.ended(0, run.Wait())
	r.says(streamed.Stderr, "**********")
	r.noneShown(marks, streamed)

	r.Write("pillar/p.sls", "pw: [")
	r.says(r.plan(0, "exec", "*", "test.ping", "--secret", "pw").Stderr, "secrets in the output may not be masked")
}

func TestAResumeHidesWhatItNoLongerKnows(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	marks := r.withSecret(7)
	r.Write("s.sls", `a: {cmd.run: [name: {{ ('echo ' ~ pillar.pw | quote ~ ' ' ~ pillar.pw | base64_encode ~ '; `+gate+`') | json }}]}`)
	run := r.Spawn("apply", "*", "s", "--secret", "pw")
	r.awaitOn("web1", "test -s ~/log")
	r.kill(run)
	r.withSecret(8)
	r.Sh("touch ~/open")
	resumed := r.plan(0, "resume", "--accept-changes", "--stream")
	r.says(resumed.Stdout, "********** **********", "passed")
	r.noneShown(marks, resumed)
}
