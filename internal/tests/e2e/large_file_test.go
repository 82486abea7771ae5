package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// A file of this size is hashed while it is sent.
var largeContents = strings.Repeat("\x00large\xff\n", 400_000)

const manageLarge = `large: {file.managed: [name: ~/large, source: "salt://large"]}`

func TestALargeFileIsSentOnlyWhereItDiffers(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("large", largeContents)
	r.Lifecycle(t, plantest.Lifecycle{
		SLS:    manageLarge,
		Verify: fmt.Sprintf("sha256sum <~/large | grep -q ^%x", sha256.Sum256([]byte(largeContents))),
		Drift:  "printf x | dd of=$HOME/large bs=1 seek=3000000 conv=notrunc 2>/dev/null",
	})
	before := r.Host.Traffic().Sent
	r.Apply(manageLarge)
	if sent := r.Host.Traffic().Sent - before; sent > 100_000 {
		t.Errorf("%d bytes were sent to a host that has the file", sent)
	}
}

func TestHostsNeverGetDifferentVersionsOfALargeFile(t *testing.T) {
	r := onEmbedded(t, testenv.Options{Hosts: 2})
	for name, edited := range map[string]string{
		"edited": strings.Replace(largeContents, "l", "L", 1), "shortened": largeContents[1:],
	} {
		r.sub(name, func(r rig) {
			r.onAll("rm -f ~/large ~/log ~/open")
			r.on("web2", "touch ~/open")
			r.Write("large", largeContents)
			r.Write("site.sls", manageLarge+"\n"+`pause: {cmd.run: [name: "`+gate+`"]}`)
			run := r.Start("apply", "*", "site", "--batch", "1", "--out", "json")
			r.awaitOn("web1", "test -e ~/log")
			r.Write("large", edited)
			r.on("web1", "touch ~/open")
			returns := r.Returns(r.ended(2, run.Wait()))
			plantest.WantFailure(r.t, returns.States("web2")["large"], "did it change?")
			r.equal("files", r.onAll("ls -A -I .sshplan ~ | grep -e large -e .plan || :"), []string{"large", ""})
		})
	}
}

func TestResumeKnowsALargeFileThatWasSent(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	r.Write("large", largeContents)
	r.Apply(manageLarge + "\nfails: test.fail_without_changes")
	r.Write("large", largeContents+"more")
	r.says(r.Plan("resume").Stderr, "these files have changed", "large")
}

func TestResumeKnowsALargeFileThatWasNeverHashed(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})
	const manage = `large: {file.managed: [name: ~/missing/large, source: "salt://large"]}`
	r.Write("large", largeContents)
	plantest.WantFailure(t, r.Apply(manage)["large"], "Parent directory not present")
	r.says(r.plan(1, "resume").Stdout, "Parent directory not present")
	r.Write("large", largeContents+"more")
	r.says(r.Plan("resume").Stderr, "these files have changed", "large")
	r.Sh("mkdir ~/missing")
	r.plan(0, "resume", "--accept-changes")
}
