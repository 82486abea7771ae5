package transfer

import (
	"context"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// listing is a host that says what it likes about its files, each of which holds "x".
type listing struct {
	Host
	// entries are KIND:NAME, by folder. The kind is d, f or l, and a link leads to target.
	entries map[string][]string
	target  string
}

func (listing) ID() string                   { return "web1" }
func (listing) DropAnswers()                 {}
func (listing) Progress(string)              {}
func (listing) Log(modules.LogLevel, string) {}

func (listing) LookUnrecorded(context.Context, string) (modules.Output, error) {
	return modules.Output{Stdout: "x"}, nil
}

func (l listing) Look(_ context.Context, probes ...modules.Probe) ([]modules.Output, error) {
	record := func(kind, name string) string {
		return map[string]string{"d": "41ed", "f": "8dff", "l": "a1ff"}[kind] + ":1:0:0:1:1:1:1:root:root:" + name + "\x00n"
	}
	answers := make([]modules.Output, len(probes))
	for i, probe := range probes {
		switch _, folder, isTree := strings.Cut(probe.Subject, "\x00"); {
		case probe == hostfile.Stat("/top"):
			answers[i].Stdout = record("d", "/top")
		case probe.Kind == nil:
			answers[i].Stdout = l.target
		case isTree:
			for _, entry := range l.entries[folder] {
				answers[i].Stdout += record(entry[:1], entry[2:]) + "\x00r"
			}
		}
	}
	return answers, nil
}

func TestAHostWritesOnlyBelowItsBasename(t *testing.T) {
	names := []string{"./a", "./b", "./..", "./../x", "./a/x", "./.", "./", "/x", "../x", "..", `./..\x`, "./a\x00", "-sibling"}
	entry := rapid.Custom(func(t *rapid.T) string {
		name := rapid.OneOf(rapid.SampledFrom(names[:2]), rapid.SampledFrom(names[:2]), rapid.SampledFrom(names)).Draw(t, "name")
		return rapid.SampledFrom([]string{"d:", "f:", "l:"}).Draw(t, "kind") + name
	})
	outer := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		base, err := os.MkdirTemp(outer, "")
		if err != nil {
			t.Fatal(err)
		}
		dir := filepath.Join(base, "out")
		for range 2 { // the second fetch meets the first one's links
			host := listing{entries: map[string][]string{}, target: rapid.SampledFrom([]string{"..", "../..", "../x", base}).Draw(t, "target")}
			for _, folder := range []string{"/top", "/top/a", "/top/b"} {
				host.entries[folder] = rapid.SliceOfN(entry, 0, 3).Draw(t, folder)
			}
			fetching, err := Fetch("/top", dir)
			if err != nil {
				t.Fatal(err)
			}
			_, _ = fetching.Run(context.Background(), Run{Host: host, JID: "1"}) // it may refuse
		}
		own := filepath.Join(dir, "web1", "top")
		err = filepath.Walk(base, func(path string, info fs.FileInfo, err error) error {
			if err == nil && !strings.HasPrefix(own+"/", path+"/") && !strings.HasPrefix(path, own+"/") {
				t.Errorf("the host has written %s", path)
			}
			if err == nil && info.Mode().IsRegular() && info.Mode() != 0o755 {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
			return err
		})
		if _, missing := os.Stat(own); err != nil || missing != nil {
			t.Fatal(err, missing)
		}
	})
}

func TestEachHostIDHasAFolderOfItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.StringOfN(rapid.RuneFrom([]rune("./\\%2F:a \x00\né")), 1, 5, -1).Draw(t, "id")
		folder := folderOf(id)
		if back, err := url.PathUnescape(folder); !isPlainName(folder) || back != id {
			t.Errorf("%q gets the folder %q: %v", id, folder, err)
		}
	})
}

func TestMeterCountsTheFileUnderWay(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "large"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.Write(make([]byte, 2048)); err != nil {
		t.Fatal(err)
	}
	var m meter
	m.total.Store(4096)
	m.done.Store(1024)
	m.sending.Store(file)
	if got := m.line(2 * time.Second); got != "3.0 KiB of 4.0 KiB (75%), 1.5 KiB/s" {
		t.Error(got)
	}
}
