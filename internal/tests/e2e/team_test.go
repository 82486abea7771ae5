//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/sshplan/sshplan/internal/notify"
	"github.com/sshplan/sshplan/internal/tests/plantest"
)

// checkPatchNight looks at what the guide's reader was shown, and at the hosts.
func checkPatchNight(r rig, printedBy func(command string) string) {
	head, err := exec.CommandContext(r.t.Context(), "git", "-C", r.Root+"/../ann", "rev-parse", "HEAD").Output()
	if err != nil {
		r.t.Fatal(err)
	}
	commit := strings.TrimSpace(string(head))
	r.says(printedBy("plan patches"), "balancer, db1, db2, web1 and 3 more  2 (demo-kernel, demo-lib)")
	r.says(printedBy("plan check"), "Order: db1; then db2.", "Order: web1; then web2, web3; then web4.", "may follow")
	r.says(printedBy("--until"), "approval is needed for wave 2 of 'web'", "keeps its lock on 4 hosts")
	r.says(printedBy("plan locks"), "web4", "CHG-1042: monthly patches")
	r.says(printedBy("disable --now"), "warning: web2: the host is locked")
	r.says(printedBy("--approve"), "1 failed: web2", "Steps that did not run: databases")
	r.says(printedBy("--skip"), "3 changed: web1, web3, web4", "1 failed: web2", "databases on 2 hosts: 2 changed")
	page, _ := os.ReadFile(r.Root + "/../bob/report.html")
	r.says(string(page), "CHG-1042", commit, "approved wave 2", "took the job over", "skipped web2", "demo-kernel")

	r.equal("versions", r.onAll(readLib), "[2.0 2.0 2.0 2.0 2.0 2.0 1.0]")
	r.equal("the balancer", strings.Fields(r.on("web5", "cat /etc/balancer/*")), "[ready ready ready ready]")
	r.onAll(`last=$(tail -n 2 /var/log/flight); echo "$last" >/var/log/flight`) // the overview and the dry run have refreshed too
	r.equal("databases at once", plantest.MostAtOnce(r.flights("db1", "db2")), 1)
	r.equal("rack b at once", plantest.MostAtOnce(r.flights("web3", "web4")), 1)
	r.equal("locks left", r.onAll("ls -A /var/lib/sshplan | grep -c plan-lock || :"), "[0 0 0 0 0 0 0]")
	logged := r.on("web3", "journalctl -q -t plan -o cat")
	r.equal("lines in the system log", strings.Count(logged, "\n")+1, 1)
	r.says(logged, "run site.yaml", "reason: CHG-1042: monthly patches", "commit "+commit)
}

func TestTwoControllersNeverHaveBothDatabasesDown(t *testing.T) {
	r := onEmbedded(t, withRoles("db1", "db2"))
	r.Write("work.yaml", "work: {cmd.run: [name: 'date +%s%N >>spans; sleep 0.3; date +%s%N >>spans']}")
	mostAtOnce := func() int {
		var spans []plantest.Span
		for _, noted := range r.onAll("cat spans; rm spans") {
			for times := strings.Fields(noted); len(times) > 0; times = times[2:] {
				spans = append(spans, plantest.SpanOf(t, times[:2]))
			}
		}
		return plantest.MostAtOnce(spans)
	}
	first := r.Start("apply", "db*", "work", "--batch", "1", "--queue")
	r.plan(0, "apply", "db*", "work", "--batch", "1", "--queue", "--state-dir", t.TempDir())
	r.ended(0, first.Wait())
	r.equal("with the same plan", mostAtOnce(), 1)

	// With hosts of their own, only the limit keeps them apart.
	r.Write("hold.yaml", "hold: {cmd.run: [name: 'touch held; until test -e go; do sleep 0.1; done']}")
	first = r.Start("apply", "db1", "hold", "--at-most", "role=1")
	r.awaitOn("db1", "test -e held")
	r.says(r.plan(1, "apply", "db2", "work", "--at-most", "role=1", "--state-dir", t.TempDir()).Stdout, "[Not started]", "db1 is locked by")
	r.says(r.plan(1, "export", "-o", t.TempDir()+"/job").Stderr, "is still running")
	r.plan(0, "apply", "db1", "work", "--test", "--state-dir", t.TempDir())
	r.on("db1", "touch go")
	r.ended(0, first.Wait())
}

func TestARunningCommandAfterItsJobHasDied(t *testing.T) {
	r := onEmbedded(t, withRoles("web1", "web2"))
	r.Write("work.yaml", "work: {cmd.run: [name: 'echo ran >>runs; until test -e go; do sleep 0.1; done']}")
	killAtWork := func() {
		r.onAll("rm -f go runs")
		process := r.Spawn("apply", "web*", "work", "--batch", "1")
		r.awaitOn("web1", "test -e runs")
		r.kill(process)
		r.on("web2", "touch go")
	}

	killAtWork()
	file, colleague := t.TempDir()+"/job", t.TempDir()
	r.plan(0, "export", "-o", file)
	sh := exec.CommandContext(t.Context(), "sh", "-ec", plantest.ShellFunction(t)+"plan import "+file+" --state-dir "+colleague)
	sh.Dir = r.Root
	if printed, err := sh.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	r.on("web1", "touch go")
	r.plan(0, "resume", "--state-dir", colleague)
	r.equal("runs after a handover", r.onAll("wc -l <runs"), "[1 1]")

	// A new job takes over, but not while the old one's command runs.
	killAtWork()
	next := r.Start("apply", "web*", "work", "--batch", "1")
	r.awaitProgress(next.Stderr, "waiting for the host")
	r.equal("runs meanwhile", r.on("web1", "wc -l <runs"), "1")
	r.on("web1", "touch go")
	r.ended(0, next.Wait())
	r.equal("runs after a new job", r.onAll("wc -l <runs"), "[2 1]")
}

func TestNotices(t *testing.T) {
	r := onEmbedded(t, withRoles("web1", "web2", "web3"))
	var mu sync.Mutex
	var notices []notify.Notice
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var n notify.Notice
		if err := json.NewDecoder(request.Body).Decode(&n); err != nil || request.URL.Path != "/up" {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		notices = append(notices, n)
	}))
	defer hook.Close()
	posted := func() (summary, texts string) {
		mu.Lock()
		defer mu.Unlock()
		for _, n := range notices {
			summary, texts = summary+fmt.Sprintf("%s %s, ", n.Event, n.Status), texts+n.JID+" "+n.Text+"\n"
		}
		notices = nil
		return summary, texts
	}
	r.Write("work.yaml", `work: {cmd.run: [name: 'touch began; while test -e hold; do sleep 0.1; done; ! test -e broken || { echo "<!channel> {{ pillar.key }}"; false; }']}`)
	r.on("web2", "touch broken")
	paused := r.plan(75, "apply", "web*", "work", "--batch", "1,pause,1", "--pillar", "{key: hunter22}", "--notify", hook.URL+"/up", "--notify", hook.URL+"/T0KEN")
	r.says(paused.Stderr, "was not delivered", "502")
	r.equal("the URL in a warning", strings.Contains(paused.Stderr, "T0KEN"), false)
	r.plan(2, "resume", "--approve")
	summary, texts := posted()
	r.equal("notices", summary, "start running, pause paused, start running, failure running, end failed, ")
	r.says(texts, regexp.MustCompile(`\d{20}`).FindString(paused.Stderr)+" Job", "web2 failed", "&lt;!channel&gt; **********", "1 succeeded, 1 failed, 1 not started")

	r.on("web2", "rm broken began; touch hold")
	run := r.Start("resume")
	r.awaitOn("web2", "test -e began")
	run.Interrupt()
	r.awaitProgress(run.Stderr, "No new host starts")
	r.on("web2", "rm hold")
	r.ended(1, run.Wait())
	summary, _ = posted()
	r.equal("after an interruption", summary, "start running, end stopped, ")
}
