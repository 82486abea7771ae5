package mount

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
)

func TestEntriesAreReadBack(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom([]rune(`ab é\04#,"'`)), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		written := entry{"d" + name.Draw(t, "device"), "/m" + name.Draw(t, "dir"), "ext4", options{"ro", `context="a,b c"`}, "0", "2"}
		read, isEntry := parseEntry(written.String())
		if !isEntry || !read.matches(written, fieldNames) {
			t.Fatalf("%q is read as %q", written, read)
		}
	})
}

func TestLinesAsPeopleWriteThem(t *testing.T) {
	for line, want := range map[string]string{
		"  # /dev/a /a ext4 ro 0 0":     "",
		"/dev/a /a":                     "",
		"/dev/a /a/ ext4":               "/dev/a /a ext4 defaults 0 0",
		`UUID="1" /a ext4 ro,a 1 # why`: "UUID=1 /a ext4 a,ro 1 0",
		"sshfs#u@h: /a fuse ro 0 2 x":   "sshfs#u@h: /a fuse ro 0 2",
	} {
		got := ""
		if e, isEntry := parseEntry(line); isEntry {
			got = strings.Join(e.fields(), " ")
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", line, got, want)
		}
	}
}

func TestOptionsInForce(t *testing.T) {
	table, err := parseMounts("1 2 0:3 / /a ro,nosuid shared:1 - tmpfs  rw,size=1048576k,mode=750,vers=4.2,proto=tcp\n")
	if err != nil {
		t.Fatal(err)
	}
	for want, opts := range map[bool]string{
		true:  "ro nosuid exec async size=1G size=1073741824 size=10% mode=0750 uid=0 nfsvers=4 tcp",
		false: "rw suid noexec size=2g mode=1777 uid=5 vers=3 udp",
	} {
		for opt := range strings.FieldsSeq(opts) {
			if table.at("/a").inForce(opt) != want {
				t.Errorf("%s: want in force: %v", opt, want)
			}
		}
	}
	if got := undoing(table.at("/a"), []string{"ro", "nosuid", "noexec"}, []string{"nosuid"}); !slices.Equal(got, []string{"rw"}) {
		t.Errorf("got %q to undo", got)
	}
}

func TestPasswordIsNoArgument(t *testing.T) {
	script := newRequest("/a", "//server/share", "cifs", options{"user=u", "password=hunter2"}).command()
	if export, command, _ := strings.Cut(script, "\n"); export != "export PASSWD=hunter2" || strings.Contains(command, "hunter2") {
		t.Errorf("the script is %q", script)
	}
}

func FuzzEntry(f *testing.F) {
	f.Add(`LABEL=a\040b /mnt/x ext4 ro,context="a,b" 0 2`)
	f.Fuzz(func(t *testing.T, line string) {
		if e, isEntry := parseEntry(line); isEntry && checkDevice(e.device) == nil && checkDevice(e.dir) == nil {
			if again, _ := parseEntry(e.String()); again.device != e.device || again.dir != e.dir {
				t.Errorf("%q is read as %q", e, again)
			}
		}
	})
}
