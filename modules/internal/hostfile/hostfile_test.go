//go:build unix

package hostfile

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/modules"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "15") // each starts a shell
	os.Exit(m.Run())
}

func awkward(extra ...string) *rapid.Generator[string] {
	pieces := append([]string{"a", "-", "--x", " ", "'", `"`, "\n", "\r", "\t", `\`, `\n`, "$(touch x)", "`id`", "$HOME", "*", ":", " -> ", "%s", "ü", "\xff", "==> a <=="}, extra...)
	return rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "pieces"), "")
	})
}

func TestAnyNameAndContentsStayData(t *testing.T) {
	forEachShell(t, func(t *testing.T, c *modules.Call) {
		rapid.Check(t, func(rt *rapid.T) {
			ctx, dir := t.Context(), filepath.Join(t.TempDir(), awkward().Draw(rt, "dir"))
			texts := rapid.MapOfN(awkward(), awkward("\x00", "\n==> /dev/null <==\n"), 1, 3).Draw(rt, "files")
			var probes []modules.Probe
			for name, text := range texts {
				path := filepath.Join(dir, name)
				if err := Write(ctx, c, Change{Path: path, Data: []byte(text), MakeDirs: true, DirMode: "0750", Mode: "0640"}); err != nil {
					rt.Fatal(err)
				}
				if err := os.Symlink(name, path+"L"); err != nil {
					rt.Fatal(err)
				}
				probes = append(probes, Stat(path+"L"), Hash(path), Content(path), Stat(path+"none"), Hash(path+"none"), Content(path+"none"))
			}
			for answers := range slices.Chunk(must(c.Host.Look(ctx, probes...)), 6) {
				link := must(ParseStat(answers[0]))
				name := must(LinkTarget(ctx, c, link.Self))
				text, known := texts[name]
				if !known || !link.IsLink() || !link.IsFile() || link.Size != int64(len(text)) || link.Mode != "0640" {
					rt.Fatalf("stat gave %+v, with the target %q", link, name)
				}
				if answers[1].Stdout != SumData(SHA256, []byte(text)).Hex || (answers[2] != (modules.Output{Stdout: text}) && answers[2].Status == 0) {
					rt.Fatalf("%q: hash and contents are %+v", name, answers[1:3])
				}
				if read := must(ReadText(ctx, c, link.Path)); read != text {
					rt.Fatalf("%q holds %q, not %q", name, read, text)
				}
				if must(ParseStat(answers[3])).Self.Exists() || answers[4].Stdout != "" || answers[5].Status == 0 {
					rt.Fatalf("a missing file was found: %+v", answers[3:])
				}
			}
			entries := must(Walk(ctx, c, dir, "-type f"))
			if len(entries) != len(texts) || texts[filepath.Base(entries[0].Path)] == "" || len(must(os.ReadDir(dir))) != 2*len(texts) {
				rt.Fatalf("the directory holds %+v", entries)
			}
		})
	})
}

func TestThousandsOfPathsInOneScriptAKind(t *testing.T) {
	forEachShell(t, func(t *testing.T, c *modules.Call) {
		dir := t.TempDir()
		var probes []modules.Probe
		for i := range 1500 {
			path := create(t, filepath.Join(dir, fmt.Sprint(strings.Repeat("n", 200), i)), fmt.Sprint(i))
			probes = append(probes, Stat(path), Hash(path), Content(path))
		}
		answers := must(c.Host.Look(t.Context(), probes...))
		for i := range 1500 {
			text := fmt.Sprint(i)
			if !must(ParseStat(answers[3*i])).IsFile() || answers[3*i+1].Stdout != SumData(SHA256, []byte(text)).Hex || answers[3*i+2].Stdout != text {
				t.Fatalf("file %d: %+v", i, answers[3*i:3*i+3])
			}
		}
	})
}

func TestCutAnswersAreAskedAgain(t *testing.T) {
	c := &modules.Call{Host: &localHost{shell: "/bin/sh", cap: 20}}
	text := strings.Repeat("line\n", 20)
	file := must(Read(t.Context(), c, create(t, filepath.Join(t.TempDir(), "f"), text)))
	if file.Text != text || must(SumOf(t.Context(), c, file.Entry, SHA256)) != SumData(SHA256, []byte(text)) {
		t.Errorf("got %+v", file)
	}
}

// A resumed job plays back the raw output of a probe that was asked alone, with the mark of the process that asked it.
func TestAnswersOfAnotherProcessAreRead(t *testing.T) {
	host, dir := &localHost{shell: "/bin/sh"}, t.TempDir()
	path := create(t, filepath.Join(dir, "f"), "text")
	for _, probe := range []modules.Probe{Stat(path), Tree(dir, "")} {
		subjects := []string{probe.Subject}
		out := must(host.run(probe.Kind.Script(subjects), nil))
		want := must(probe.Kind.Split(subjects, out))[0]
		out.Stdout = strings.ReplaceAll(out.Stdout, mark, strings.Repeat("X", len(mark)))
		if got := must(probe.Kind.Split(subjects, out))[0]; got != want || got.Stdout == "" {
			t.Errorf("%s: got %+v, want %+v", probe.Kind.Name, got, want)
		}
	}
}

func TestOnlySmallRegularFilesAreReadAhead(t *testing.T) {
	forEachShell(t, func(t *testing.T, c *modules.Call) {
		ctx, dir := t.Context(), t.TempDir()
		fifo, text := filepath.Join(dir, "fifo"), strings.Repeat("x", SmallSize+1)
		large := create(t, filepath.Join(dir, "large"), text)
		if err := syscall.Mkfifo(fifo, 0o600); err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{fifo, large, dir, "/dev/zero"} {
			if answers := must(c.Host.Look(ctx, Hash(path), Content(path))); answers[0].Stdout != "" || answers[1].Status == 0 {
				t.Errorf("%s was read", path)
			}
		}
		if _, err := Read(ctx, c, fifo); err == nil || Write(ctx, c, Change{Path: fifo}) == nil {
			t.Error("a FIFO was taken for a file")
		}
		file := must(Read(ctx, c, large))
		if file.Text != text || must(SumOf(ctx, c, file.Entry, "md5")) != SumData("md5", []byte(text)) {
			t.Error("the large file was misread")
		}
		if file.MayHold(0) || !file.MayHold(SmallSize+1) || !file.MayHold(-1) {
			t.Error("the size does not tell whether to hash")
		}
		if err := os.Truncate(large, MaxText+1); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(ctx, c, large); !errors.Is(err, ErrTooLarge) {
			t.Errorf("beyond the limit: %v", err)
		}
	})
}

func TestWrite(t *testing.T) {
	forEachShell(t, func(t *testing.T, c *modules.Call) {
		ctx := t.Context()
		from := create(t, filepath.Join(t.TempDir(), "from"), "copied")
		large := strings.Repeat("y", MaxInline+1)
		for want, change := range map[string]Change{"small": {Data: []byte("small")}, large: {Data: []byte(large)}, "copied": {From: from}} {
			dir := t.TempDir()
			path, link := create(t, filepath.Join(dir, "f"), "old"), filepath.Join(dir, "link")
			if err := os.Symlink("f", link); err != nil {
				t.Fatal(err)
			}
			change.Path, change.Backup = link, path+".bak"
			if err := Write(ctx, c, change); err != nil {
				t.Fatal(err)
			}
			if file := must(Read(ctx, c, link)); file.Text != want || file.Mode != "0640" || !file.IsLink() {
				t.Errorf("%.9s: through the link: %+v", want, file.Info)
			}
			if backup := must(Read(ctx, c, change.Backup)); backup.Text != "old" || backup.Mode.Bits()&^0o040 != 0o600 || len(must(os.ReadDir(dir))) != 3 {
				t.Errorf("%.9s: the backup holds %.9q, beside %v", want, backup.Text, must(os.ReadDir(dir)))
			}
			change.Path = filepath.Join(dir, "sub", "new")
			if err := Write(ctx, c, change); !errors.Is(err, ErrNoParent) {
				t.Errorf("%.9s: without a parent: %v", want, err)
			}
			change.MakeDirs = true
			if written := must(Put(ctx, c, change)); written != (Written{DefaultMode: "0644"}) || must(Lookup(ctx, c, change.Path)).Mode != "0644" {
				t.Errorf("%.9s: a new file: %+v", want, written)
			}
		}
	})
}

// The first release appended by a write that left no trace but the text, and its jobs may be resumed.
func TestTextAtItsExpectedPlaceIsNotAppendedAgain(t *testing.T) {
	forEachShell(t, func(t *testing.T, c *modules.Call) {
		path := create(t, filepath.Join(t.TempDir(), "f"), "old")
		for _, expected := range []int{4, 4, 0} {
			if err := Append(t.Context(), c, modules.Action{}, Entry{}, Addition{Path: path, Data: []byte("new\n"), Expected: &expected}); err != nil {
				t.Fatal(err)
			}
		}
		if got := string(must(os.ReadFile(path))); got != "old\nnew\nnew\n" {
			t.Errorf("got %q", got)
		}
	})
}

// The sizes lie on both sides of those at which append.sh looks at a file in another way.
func TestAppendedTextStartsOnALineOfItsOwn(t *testing.T) {
	forEachShell(t, func(t *testing.T, c *modules.Call) {
		path := filepath.Join(t.TempDir(), "f")
		for _, size := range []int{1, 510, 4097} {
			for end, added := range map[string]string{"\n": "new\n", " ": "\nnew\n", `\`: "\nnew\n"} {
				old := strings.Repeat("x", size-1) + end
				err := Append(t.Context(), c, modules.Action{}, Entry{}, Addition{Path: create(t, path, old), Data: []byte("new\n")})
				if got := string(must(os.ReadFile(path))); err != nil || got != old+added {
					t.Errorf("%d bytes that end in %q got %q: %v", size, end, strings.TrimPrefix(got, old), err)
				}
			}
		}
	})
}

func TestFailedWriteLeavesTheOldFileAlone(t *testing.T) {
	forEachShell(t, func(t *testing.T, c *modules.Call) {
		dir := t.TempDir()
		path := create(t, filepath.Join(dir, "f"), "old")
		for _, change := range []Change{{Path: path, User: "no-such-user"}, {Path: path, From: filepath.Join(dir, "none")}} {
			if err := Write(t.Context(), c, change); err == nil || string(must(os.ReadFile(path))) != "old" || len(must(os.ReadDir(dir))) != 1 {
				t.Errorf("%+v: %v, and the directory holds %v", change, err, must(os.ReadDir(dir)))
			}
		}
	})
}

// Stand-ins play SELinux, and note the mode of the new contents before each step.
func TestNewContentsArePrivateAndKeepTheirContext(t *testing.T) {
	bin, dir := t.TempDir(), t.TempDir()
	log := filepath.Join(bin, "log")
	noteMode := `find ` + dir + ` -name ".plan*" -size +0 -exec ls -l {} + | cut -c1-10 >>` + log
	for name, script := range map[string]string{
		"selinuxenabled": "exit 0",
		"stat":           `case $2$3 in %C*/f) echo special;; %C*) echo plain;; *) PATH=${PATH#*:} exec stat "$@";; esac`,
		"chcon":          `echo "$1" >>` + log,
		"chmod":          noteMode + `; PATH=${PATH#*:} exec chmod "$@"`,
		"cp":             noteMode + `; PATH=${PATH#*:} exec cp "$@"`,
	} {
		if err := os.Chmod(create(t, filepath.Join(bin, name), "#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	c := &modules.Call{Host: &localHost{shell: "/bin/sh", env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}}}
	path := create(t, filepath.Join(dir, "f"), "old")
	if err := Write(t.Context(), c, Change{Path: path, Data: []byte("new"), Mode: "0600"}); err != nil {
		t.Fatal(err)
	}
	if got := string(must(os.ReadFile(log))); !strings.HasPrefix(got, "--reference="+path+"\n-rw-------\n") || strings.Contains(got, "-rw-r") {
		t.Errorf("got %q", got)
	}
}

func TestMissingAccounts(t *testing.T) {
	forEachShell(t, func(t *testing.T, c *modules.Call) {
		for owner, want := range map[Owner]Owner{{"daemon", "daemon"}: {}, {"12345", "-x"}: {"", "-x"}, {"no'such", "root"}: {"no'such", ""}} {
			if got := must(MissingAccounts(t.Context(), c, owner)); got != want {
				t.Errorf("%v: missing are %v, want %v", owner, got, want)
			}
		}
	})
}

func TestAKilledStatIsNoAnswer(t *testing.T) {
	bin := t.TempDir()
	// It lives through the question whether it works at all.
	if err := os.WriteFile(filepath.Join(bin, "stat"), []byte("#!/bin/sh\n[ \"$3\" = / ] || kill -KILL $$\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	c := &modules.Call{Host: &localHost{shell: "/bin/sh", env: []string{"PATH=" + bin}}}
	if info, err := Lookup(t.Context(), c, bin); err == nil || !strings.Contains(err.Error(), "status 137") {
		t.Errorf("got %+v, %v", info, err)
	}
}
