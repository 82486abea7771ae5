package file_test

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

func init() {
	everyDistro = append(everyDistro, step{"undo of awkward things", testUndoOfAwkwardThings})
	debianOnly = append(debianOnly, step{"undo spares data", testUndoSparesData}, step{"undo of functions", testUndoOfFunctions})
}

func testUndoOfAwkwardThings(t *testing.T, p *plantest.Project) {
	p.Sh(`cd /srv/t; echo old | tee real edited twice source mounted "it's \$(a) *
b" >/dev/null; ln -s real link; ln edited other; ln -s nowhere dangling; ln -s real replaced; touch covered; mount --bind mounted covered
		mkdir -p tree/sub folder setgid; chmod 2775 setgid; echo x >tree/sub/f; mkfifo tree/pipe; ln -s /etc tree/out; chown -hR ops tree; chmod 4711 twice
		touch -t 200101010000 real
		if command -v setfacl >/dev/null; then setfacl -m u:ops:rw real tree/sub/f; setfacl -m d:u:ops:rwx folder .; fi`)
	defer p.Sh("umount /srv/t/covered")
	applied := p.ApplyAndUndo(plantest.Lifecycle{
		SLS: `
through a link: {file.managed: [name: /srv/t/link, contents: new, mode: 600, user: ops]}
in place: {file.append: [name: /srv/t/edited, text: more]}
to nowhere: {file.managed: [name: /srv/t/dangling, contents: new]}
for a link: {file.managed: [name: /srv/t/replaced, contents: new, follow_symlinks: false]}
a mount: {file.managed: [name: /srv/t/covered, contents: a longer text]}
a name: {file.managed: [name: "/srv/t/it's $(a) *\nb", contents: new]}
once: {file.managed: [name: /srv/t/twice, mode: 600, replace: false]}
twice: {file.managed: [name: /srv/t/twice, contents: new]}
inside: {file.managed: [name: /srv/t/tree/sub/f, contents: new]}
the tree: {file.absent: [name: /srv/t/tree]}
anew: {file.managed: [name: /srv/t/tree/sub/f, contents: newer, makedirs: true]}
a folder: {file.symlink: [name: /srv/t/folder, target: tree, backupname: aside]}
a mode: {file.directory: [name: /srv/t/setgid, mode: 700]}
a file: {file.directory: [name: /srv/t/source, force: true]}`,
		Snapshot: "cd /srv/t; stat -c '%n %Y' real; stat -c '%n %h' other; cat covered",
	})
	wantChanges(t, applied)
}

func testUndoSparesData(t *testing.T, p *plantest.Project) {
	p.ApplyUndoable(`
/srv/t/db/conf: {file.managed: [contents: x, makedirs: true]}
fill: {cmd.run: [name: 'echo rows >/srv/t/db/data']}
/srv/t/later: file.directory`)
	p.Sh("echo mine >/srv/t/later/file")
	for _, flags := range [][]string{nil, {"--force"}} {
		undone, result := p.Undo(flags...)
		if refused := undone["/srv/t/later"].Failed(); refused != (flags == nil) || !strings.Contains(result.Stdout, "such as /srv/t/db/data") {
			t.Errorf("with %v: %v", flags, result)
		}
		if summary := undone["host"].Comment; !strings.HasPrefix(summary, "Not all") {
			t.Errorf("with %v, the summary is %q", flags, summary)
		}
		wantOutput(t, p, "cd /srv/t; find . -type f | sort | xargs", "./db/data ./later/file")
	}
}

func testUndoOfFunctions(t *testing.T, p *plantest.Project) {
	p.Sh("cd /srv/t; mkdir -p from/sub into merged; echo old | tee a b c d e from/sub/f merged/own >/dev/null")
	applied := p.ApplyAndUndo(plantest.Lifecycle{SLS: `
all:
  module.run:
    - file.write: [/srv/t/a, new]
    - file.truncate: [/srv/t/b, 1]
    - file.move: [/srv/t/c, /srv/t/into]
    - file.copy: [/srv/t/from, /srv/t/merged, recurse: true]
    - file.set_mode: [/srv/t/d, 600]
    - file.remove: [/srv/t/from]
    - file.mkdir: [/srv/t/x/y]
    - file.symlink: [d, /srv/t/link]
    - file.link: [/srv/t/e, /srv/t/hard]
    - file.touch: [/srv/t/new]`})
	wantChanges(t, applied)
}
