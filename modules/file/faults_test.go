package file_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

// contentSizes travel inside a request, and by upload.
var contentSizes = []int{200_000, 3_000_000}

func noise(size int) string {
	data := make([]byte, size)
	rand.Read(data)
	return string(data)
}

func testFullDisk(t *testing.T, p *plantest.Project) {
	p.Sh("mount -t tmpfs -o size=64k tmpfs /srv/t; echo old >/srv/t/f")
	defer p.Sh("umount /srv/t")
	causes := []string{"No space left on device", "has its disk room"}
	for i, size := range contentSizes {
		p.Write("source", noise(size))
		state := p.Apply("f: {file.managed: [name: /srv/t/f, source: 'salt://source']}")["f"]
		if left := p.Sh("cat /srv/t/f; ls -A /srv/t"); state.Changed() || left != "old\nf" {
			t.Errorf("%d bytes: %v; left are %.80q", size, state, left)
		}
		plantest.WantFailure(t, state, causes[i])
	}
}

func testCutLink(t *testing.T, p *plantest.Project) {
	for _, size := range contentSizes {
		text := noise(size)
		p.Write("source", text)
		p.Sh("echo old >/srv/t/f")
		connections := p.Host.Traffic().Connections
		p.Host.CutAfter(size / 2)
		state := p.Apply("f: {file.managed: [name: /srv/t/f, source: 'salt://source']}")["f"]
		if left := p.Sh("cd /srv/t; sha256sum $(ls -A)"); state.Result != true || left != fmt.Sprintf("%x  f", sha256.Sum256([]byte(text))) {
			t.Errorf("%d bytes: %v; left are %q", size, state, left)
		}
		if p.Host.Traffic().Connections < connections+2 {
			t.Errorf("%d bytes: the link was not cut", size)
		}
	}
}

// testPrivateOnTheWay stops at each program that a write runs, to see who could read the new text, and what a reader of the file gets.
func testPrivateOnTheWay(t *testing.T, p *plantest.Project) {
	const watched = "chown chmod mv sha256sum"
	p.Sh(`for tool in ` + watched + `; do cat >/usr/local/bin/$tool <<'END'
#!/bin/sh
{ echo looked; runuser -u nobody -- grep -rls classified /srv/t /tmp /var/tmp; grep -qs '^old$\|the end$' /srv/t/f || echo torn; } >>/srv/seen </dev/null
exec "/usr/bin/${0##*/}" "$@"
END
/usr/bin/chmod +x /usr/local/bin/$tool; done`)
	defer p.Sh("cd /usr/local/bin; rm " + watched)
	for _, size := range contentSizes {
		p.Write("source", strings.Repeat("classified ", size/11)+"the end\n")
		p.Sh(": >/srv/seen; echo old >/srv/t/f; /usr/bin/chown ops:daemon /srv/t/f; /usr/bin/chmod 640 /srv/t/f; ln -f /srv/t/f /srv/t/opened")
		state := p.Apply("f: {file.managed: [name: /srv/t/f, source: 'salt://source', show_changes: false, check_cmd: sha256sum]}")["f"]
		if seen := p.Sh("sort -u /srv/seen"); state.Result != true || seen != "looked" {
			t.Errorf("%d bytes: %v; on the way: %s", size, state, seen)
		}
		if got := p.Sh("cd /srv/t; stat -c '%a %U %G' f; tail -c 8 f; cat opened"); got != "640 ops daemon\nthe end\nold" {
			t.Errorf("%d bytes: the mode, owner, end and replaced file are %.80q", size, got)
		}
	}
}

func testNoexecScratch(t *testing.T, p *plantest.Project) {
	const scratch = "/tmp /var/tmp /srv/t"
	p.Sh("set -e; for dir in " + scratch + "; do mount -t tmpfs -o noexec,mode=1777 tmpfs $dir; done")
	defer p.Sh("umount -l " + scratch)
	p.Write("source", noise(contentSizes[1]))
	p.AsSudo().Lifecycle(t, plantest.Lifecycle{
		SLS: `
/srv/t/large: {file.managed: [source: 'salt://source', check_cmd: test -s]}
/srv/t/small: {file.managed: [contents: x, check_cmd: grep -q x]}`,
		Verify: fmt.Sprintf(`[ "$(cat /srv/t/* | wc -c)" = %d ]`, contentSizes[1]+2),
	})
}

// testManyStates counts the processes that the host starts in a run with nothing to change.
func testManyStates(t *testing.T, p *plantest.Project) {
	p.Sh("cd /srv/t; for i in $(seq 125); do echo x >f$i; echo x >a$i; done; mkdir $(seq -f d%g 125); for i in $(seq 125); do ln -s f$i l$i; done")
	newestPID := func() int {
		pid, err := strconv.Atoi(p.Sh("echo $$"))
		if err != nil {
			t.Fatal(err)
		}
		return pid
	}
	processes := func(each int) (started int) {
		var sls strings.Builder
		for i := 1; i <= each; i++ {
			fmt.Fprintf(&sls, `
/srv/t/f%[1]d: {file.managed: [contents: x, user: root, mode: 644]}
/srv/t/a%[1]d: {file.append: [text: x]}
/srv/t/d%[1]d: {file.directory: [mode: 755]}
/srv/t/l%[1]d: {file.symlink: [target: f%[1]d]}`, i)
		}
		before := newestPID()
		if states := p.Apply(sls.String()); len(states.Changed())+len(states.Failed()) > 0 {
			t.Fatalf("changed: %v; failed: %v", states.Changed(), states.Failed())
		}
		return newestPID() - before
	}
	if few, many := processes(3), processes(125); many > few+40 {
		t.Errorf("12 states took %d processes, and 500 took %d", few, many)
	}
}
