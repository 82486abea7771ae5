package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// slowLink gives a test time to act between two requests.
const slowLink = 30 * time.Millisecond

// severalPieces is more than one request of a fetch takes.
var severalPieces = strings.Repeat(largeContents, 3)

func (r rig) hasLocal(path, contents string) {
	r.t.Helper()
	if data, err := os.ReadFile(path); err != nil || string(data) != contents {
		r.t.Errorf("%s has %d bytes that are not the %d of its source: %v", path, len(data), len(contents), err)
	}
}

func (r rig) hostHas(path, contents string) {
	r.t.Helper()
	r.Sh(fmt.Sprintf("sha256sum <%s | grep -q ^%x", path, sha256.Sum256([]byte(contents))))
}

func TestCopiesOutlastFaults(t *testing.T) {
	r := onEmbedded(t, testenv.Options{})

	r.sub("cut links", func(r rig) {
		out := r.t.TempDir()
		r.Host.CutAfter(len(severalPieces) / 2)
		r.says(r.plan(0, "cp", r.Write("large", severalPieces), "web1:").Stderr, "link lost")
		r.hostHas("~/large", severalPieces)

		before := r.Host.Traffic().Received
		r.Host.CutAfter(len(severalPieces) - 100_000)
		r.says(r.plan(0, "cp", "web1:large", out).Stderr, "link lost")
		r.hasLocal(filepath.Join(out, "web1/large"), severalPieces)
		if got := int(r.Host.Traffic().Received - before); got > len(severalPieces)*3/2 {
			r.t.Errorf("%d bytes were received, so the fetch began anew", got)
		}

		var stored int64
		err := filepath.Walk(r.StateDir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				stored += info.Size()
			}
			return err
		})
		if err != nil || stored > 30_000 {
			r.t.Errorf("the jobs take %d bytes: %v", stored, err)
		}
	})

	r.sub("a link that stays away leaves the old file", func(r rig) {
		r.Sh("echo old >~/kept")
		r.Host.SetDelay(slowLink)
		defer r.Host.SetDelay(0)
		run := r.Start("cp", r.Write("large", severalPieces), "web1:kept", "--timeout", "0.2")
		r.awaitOn("web1", "ls -l ~/.plan-file-* | grep -q '^-rw-------'")
		r.Host.PowerOff()
		r.ended(1, run.Wait())
		r.Host.PowerOn()
		r.Host.SetDelay(0)
		r.equal("the file", r.Sh("cat ~/kept"), "old")
		r.plan(0, "resume")
		r.hostHas("~/kept", severalPieces)
		r.equal("leftovers", r.Sh("ls -A ~ | grep '^.plan' || :"), "")
	})

	r.sub("a new folder appears whole, once", func(r rig) {
		r.Write("tree/a", "first")
		r.Write("tree/z", severalPieces)
		r.Host.SetDelay(slowLink)
		defer r.Host.SetDelay(0)
		child := r.Spawn("cp", filepath.Join(r.Root, "tree"), "web1:place")
		r.awaitOn("web1", "test -f ~/.plan-cp-*/new/a")
		if err := child.Kill(); err != nil {
			r.t.Fatal(err)
		}
		child.Wait()
		r.Host.SetDelay(0)
		r.Sh("test ! -e ~/place && ls -ld ~/.plan-cp-* | grep -q ^drwx------")
		r.plan(0, "resume")
		r.equal("the folder", r.Sh("ls -A ~/place; ls -A ~ | grep '^.plan' || :"), "a\nz")
		r.hostHas("~/place/z", severalPieces)
	})

	r.sub("a file that is rewritten between two pieces is not kept", func(r rig) {
		out := r.t.TempDir()
		r.Host.SetDelay(slowLink)
		defer r.Host.SetDelay(0)
		before := r.Host.Traffic().Received
		run := r.Start("cp", "web1:large", out)
		r.await("the first piece", func() bool { return r.Host.Traffic().Received > before+100_000 })
		r.Host.Freeze()
		r.Sh("printf x | dd of=$HOME/large conv=notrunc 2>/dev/null")
		r.Host.Thaw()
		r.says(r.ended(1, run.Wait()).Stdout, "has changed while it was read")
		left, err := os.ReadDir(filepath.Join(out, "web1"))
		r.equal("what is left", fmt.Sprint(left, err), "[] <nil>")
	})
}

func TestDistroCopyThroughSudo(t *testing.T) {
	plantest.EachToolset(t, func(t *testing.T, d testenv.Distro) {
		r := rig{plantest.OnDistro(t, d).AsSudo(), t}
		files := map[string]string{"large": severalPieces, "empty": "", "in/two\nlines 'and' *": "\x00\xff"}
		for i := range 1100 { // more than one page
			files[fmt.Sprintf("many/%d", i)] = fmt.Sprint(i)
		}
		for name, contents := range files {
			r.Write("tree/"+name, contents)
		}
		host, out := r.Host.Name, t.TempDir()
		r.plan(0, "cp", filepath.Join(r.Root, "tree"), host+":/root")
		r.equal("others' files", r.Sh("find /root/tree ! -user root"), "")
		r.says(r.plan(0, "cp", filepath.Join(r.Root, "tree"), host+":/root").Stdout, "up to date")

		r.Sh("mkfifo /root/tree/pipe")
		r.says(r.plan(0, "cp", host+":/root/tree", out).Stderr, "pipe is left out")
		for name, contents := range files {
			r.hasLocal(filepath.Join(out, host, "tree", name), contents)
		}
		r.plan(0, "cp", host+":/proc/version", out)
		r.hasLocal(filepath.Join(out, host, "version"), r.Sh("cat /proc/version")+"\n")

		r.Roster = ""
		r.Sh("rm -rf /srv/shared; mkdir -p /srv/shared; cd /srv/shared; for n in $(seq 30); do echo open >open$n; done; (umask 077; echo shut >shut)")
		roster := r.Write("plain.yaml", fmt.Sprintf("a/../../up: {host: %s, user: ops}", host))
		r.says(r.plan(1, "cp", "*:/srv/shared", out, "-i", roster).Stdout, "cannot read /srv/shared/shut")
		for n := range 30 {
			r.hasLocal(filepath.Join(out, "a%2F..%2F..%2Fup/shared", fmt.Sprint("open", n+1)), "open\n")
		}
	})
}
