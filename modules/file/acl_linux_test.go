package file_test

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

func init() {
	everyDistro = append(everyDistro, step{"ACLs and attributes", testAttributes}, step{"ACL of a copy", testACLOfACopy}, step{"append only", testAppendOnly})
}

// fromOutside returns this machine's path for the host's /srv/t, as not every host has tools for attributes.
func fromOutside(t *testing.T, p *plantest.Project) string {
	marker := rand.Text()
	p.Sh(": >/srv/t/" + marker)
	defer p.Sh("rm /srv/t/" + marker)
	found, _ := filepath.Glob("/proc/[0-9]*/root/srv/t/" + marker)
	for _, path := range found {
		dir, err := os.Open(filepath.Dir(path))
		if err == nil { // else that process has ended
			t.Cleanup(func() { dir.Close() })
			return fmt.Sprintf("/proc/self/fd/%d/", dir.Fd())
		}
	}
	t.Fatal("the host's files were not found")
	return ""
}

const aclName = "system.posix_acl_access"

// acl lets the user 33 read and write, within a mask, and the file's group do nothing.
func acl(owner, mask uint16) []byte {
	const nobody = ^uint32(0)
	data, _ := binary.Append([]byte{2, 0, 0, 0}, binary.LittleEndian, []struct {
		Tag, Rights uint16
		ID          uint32
	}{{1, owner, nobody}, {2, 6, 33}, {4, 0, nobody}, {16, mask, nobody}, {32, 0, nobody}})
	return data
}

func attribute(path, name string) []byte {
	data := make([]byte, 100)
	n, _ := unix.Getxattr(path, name, data)
	return data[:max(n, 0)]
}

func testAttributes(t *testing.T, p *plantest.Project) {
	dir := fromOutside(t, p)
	want := map[string][]byte{"managed": acl(6, 6), "large": acl(6, 6), "mode": acl(6, 4), "line": acl(6, 6), "replace": acl(6, 6), "program": acl(7, 6)}
	p.Sh("cd /srv/t; for f in managed large mode line replace program; do echo old >$f; chgrp ops $f; done")
	for name := range want {
		before := acl(6, 6)
		if name == "program" {
			before = want[name]
		}
		if err := unix.Setxattr(dir+name, aclName, before, 0); err != nil {
			t.Fatal(err)
		}
	}
	p.Sh("cd /srv/t; echo old >noted; echo old >bare; chmod 750 bare; ln bare linked")
	p.Sh("cd /srv/t; mkdir shared; echo old >shared/a; echo old >shared/b; chmod 640 shared/*")
	if err := errors.Join(unix.Setxattr(dir+"noted", "user.note", []byte("kept"), 0), unix.Setxattr(dir+"shared", "system.posix_acl_default", acl(6, 6), 0)); err != nil {
		t.Fatal(err)
	}
	p.Write("large", "new"+strings.Repeat("\n", 300_000))
	states := p.Apply(`
managed: {file.managed: [name: /srv/t/managed, contents: new]}
large: {file.managed: [name: /srv/t/large, source: 'salt://large', show_changes: false]}
mode: {file.managed: [name: /srv/t/mode, contents: new, mode: 640, user: daemon]}
line: {file.line: [name: /srv/t/line, mode: replace, match: old, content: new]}
replace: {file.replace: [name: /srv/t/replace, pattern: old, repl: new]}
a: {file.managed: [name: /srv/t/shared/a, contents: new]}
b: {file.managed: [name: /srv/t/shared/b, contents: new, mode: 660]}
noted: {file.managed: [name: /srv/t/noted, contents: new]}
bare: {file.managed: [name: /srv/t/bare, contents: new]}
program: {file.managed: [name: /srv/t/program, contents: new, mode: 760]}`)
	wantChanges(t, states)
	for name, wanted := range want {
		kept := bytes.Equal(attribute(dir+name, aclName), wanted)
		// BusyBox cannot copy attributes, and a program must not be overwritten.
		if lost := name == "program" && p.Host.Distro == testenv.Alpine; kept == lost || (states[name].Warnings() != "") != lost {
			t.Errorf("%s: the attributes are kept: %v; the warnings are %q", name, kept, states[name].Warnings())
		}
	}
	if note := attribute(dir+"noted", "user.note"); string(note) != "kept" || states["bare"].Warnings() != "" {
		t.Errorf("the attribute is %q, and the warnings about a file with none are %q", note, states["bare"].Warnings())
	}
	if len(attribute(dir+"shared/a", aclName))+len(attribute(dir+"shared/b", aclName)) > 0 {
		t.Error("a file without an ACL has got its directory's default one")
	}
	if mode := p.Sh("stat -c %a /srv/t/replace.bak"); mode != "600" && !bytes.Equal(attribute(dir+"replace.bak", aclName), acl(6, 6)) {
		t.Errorf("the backup has the mode %s, without the ACL", mode)
	}
	wantOutput(t, p, "cd /srv/t; cat managed large mode line replace program noted bare linked | xargs; stat -c %U mode; ls -A | wc -l", "new new new new new new new new old\ndaemon\n11")
}

func testACLOfACopy(t *testing.T, p *plantest.Project) {
	if p.Host.Distro == testenv.Alpine { // BusyBox cannot see an ACL
		return
	}
	dir := fromOutside(t, p)
	p.Sh("cd /srv/t; echo text >source; ln -s source link")
	if err := unix.Setxattr(dir+"source", aclName, acl(6, 6), 0); err != nil {
		t.Fatal(err)
	}
	states := p.Apply(`
state: {file.copy: [name: /srv/t/state, source: /srv/t/link, preserve: true]}
function: {module.run: [file.copy: [/srv/t/source, /srv/t/function]]}`)
	wantChanges(t, states)
	for name := range states {
		if !bytes.Equal(attribute(dir+name, aclName), acl(6, 6)) {
			t.Errorf("%s: the copy lacks the ACL", name)
		}
	}
	wantOutput(t, p, "cd /srv/t; cat state function", "text\ntext")
}

func testAppendOnly(t *testing.T, p *plantest.Project) {
	p.Sh("mount -t tmpfs -o size=64k tmpfs /srv/t; echo old >/srv/t/log")
	defer p.Sh("umount -l /srv/t")
	log, err := os.Open(fromOutside(t, p) + "log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	const appendOnly = 0x20
	if err := unix.IoctlSetPointerInt(int(log.Fd()), unix.FS_IOC_SETFLAGS, appendOnly); err != nil {
		t.Fatal(err)
	}
	states := p.Apply(`
fits: {file.append: [name: /srv/t/log, text: new]}
long: {file.append: [name: /srv/t/log, text: {{ 'x' * 70000 }}]}
edit: {file.replace: [name: /srv/t/log, pattern: old, repl: new]}`)
	plantest.WantFailure(t, states["long"], "No space left on device")
	plantest.WantFailure(t, states["edit"], "not permitted")
	wantOutput(t, p, "cat /srv/t/*", "old\nnew")
}
