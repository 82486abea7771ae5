package archive_test

import (
	"archive/tar"
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/long"
	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

// tarOf takes members as "dir/", "link -> target" or "file=text".
func tarOf(members ...string) string {
	var data strings.Builder
	w := tar.NewWriter(&data)
	for _, member := range members {
		name, text, _ := strings.Cut(member, "=")
		header := &tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))}
		if link, target, isLink := strings.Cut(member, " -> "); isLink {
			header = &tar.Header{Name: link, Linkname: target, Typeflag: tar.TypeSymlink}
		}
		_ = w.WriteHeader(header) // into memory
		_, _ = w.Write([]byte(text))
	}
	w.Close()
	return data.String()
}

func zipOf(members ...string) string {
	var data strings.Builder
	w := zip.NewWriter(&data)
	for _, member := range members {
		name, text, _ := strings.Cut(member, "=")
		file, _ := w.Create(name)
		_, _ = file.Write([]byte(text))
	}
	w.Close()
	return data.String()
}

func TestDistroArchives(t *testing.T) {
	t.Parallel()
	plantest.EachToolset(t, func(t *testing.T, d testenv.Distro) {
		fleet := plantest.OnDistro(t, d).Fleet
		step := func(name string, test func(*testing.T, *plantest.Project)) {
			t.Run(name, func(t *testing.T) {
				p := plantest.New(t, fleet)
				p.Sh("rm -rf /srv/t /root/.cache; mkdir -p /srv/t")
				test(t, p)
			})
		}
		step("formats through sudo or doas", func(t *testing.T, p *plantest.Project) { testFormats(t, p.AsSudo()) })
		step("escapes", testEscapes)
		if d != testenv.Debian12 {
			return
		}
		step("updates", testUpdates)
		step("full disk", testFullDisk)
		plantest.New(t, fleet).Sh("for tool in xz lzma bzip2 unzip busybox; do rm -f /usr/bin/$tool; done")
		if long.On {
			step("without decompressors", testFormats)
		}
		step("without tar", func(t *testing.T, p *plantest.Project) {
			p.Sh("rm /usr/bin/tar /usr/bin/gzip")
			testFormats(t, p)
		})
		step("escapes without tar", testEscapes)
		step("a download without tar", testUpdates)
		step("full disk without tar", testFullDisk)
	})
}

// putSamples returns sh that writes the archives of testdata to /srv/t, and puts them in the roots too.
// Python made them. Each has app/run, with the text "made"; the tars also a hard link to it.
func putSamples(t *testing.T, p *plantest.Project) string {
	names, _ := filepath.Glob("testdata/*.*")
	var script strings.Builder
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		p.Write(filepath.Base(name), string(data))
		fmt.Fprintf(&script, "%s >/srv/t/%s\n", shell.Printf(data), filepath.Base(name))
	}
	return script.String()
}

func testFormats(t *testing.T, p *plantest.Project) {
	p.Write("app.tar", tarOf("app/", "app/it's ü $(x)=odd", "app/link -> bin/run", "app/bin/run=tar"))
	p.Write("app.zip", zipOf("app/", "app/run=zip"))
	p.Sh("mkdir -p /srv/t/over/app/bin; cd /srv/t/over/app; echo old >bin/run; echo own >own")
	p.ApplyAndUndo(plantest.Lifecycle{SLS: "/srv/t/over: {archive.extracted: [source: 'salt://app.tar', user: ops]}"})
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: putSamples(t, p), Undoes: "archive.extracted",
		SLS: `
tar: {archive.extracted: [name: /srv/t/out/tar, source: 'salt://app.tar', user: ops, group: ops]}
zip: {archive.extracted: [name: /srv/t/out/zip/, source: 'salt://app.zip']}
staged: {file.managed: [name: /srv/t/a.zip, source: 'salt://app.zip']}
{% if not opts.test %}
unzip: {archive.extracted: [name: /srv/t/out/unzip, source: /srv/t/a.zip]}
{% endif %}
gzip: {archive.extracted: [name: /srv/t/out/gzip, source: /srv/t/a.tgz, options: z --strip-components=1, enforce_toplevel: false]}
xz: {archive.extracted: [name: /srv/t/out/xz, source: 'file:///srv/t/a.tar.xz', if_missing: /srv/t/out/xz/app/run]}
bzip2: {archive.extracted: [name: /srv/t/out/bzip2, source: /srv/t/a.bin, archive_format: tar, force: true]}
lzma: {archive.extracted: [name: /srv/t/out/lzma, source: 'salt://a.tar.lzma']}
methods: {archive.extracted: [name: /srv/t/out/methods, source: /srv/t/methods.zip]}
`,
		Verify: `cd /srv/t/out
[ "$(cat tar/app/link tar/app/it* zip/app/run unzip/app/run gzip/run xz/app/run bzip2/app/run | xargs)" = 'taroddzipzipmade made made' ]
[ "$(cat lzma/app/run methods/app/run methods/app/lzma | xargs)" = 'made made made' ]
[ "$(stat -c '%a %U %Y %h' xz/app/run xz/app | xargs | cut -d' ' -f1-6)" = '4750 daemon 1000000000 2 750 daemon' ]
[ -z "$(find tar/app ! -user ops)" ]; [ "$(stat -c '%a %U' zip/app/run)" = '644 root' ]`,
		Drift: `cd /srv/t/out; chown root tar/app/bin/run; rm zip/app/run unzip/app/run gzip/run xz/app/run bzip2/app/run; mkdir bzip2/app/run`,
	})
	for _, test := range [][2]string{
		{value.Repr(passes.Applied["tar"].Changes), `{'updated ownership': True, 'directories_created': ['/srv/t/out/tar/'], 'extracted_files': ['app', "app/it's ü $(x)", 'app/link', 'app/bin/run']}`},
		{value.Repr(passes.Mended["tar"].Changes), `{'updated ownership': True}`},
		{value.Repr(passes.Mended["unzip"].Changes), `{'extracted_files': ['app/', 'app/run']}`},
		{value.Repr(passes.Mended["bzip2"].Changes), `{'removed': ['/srv/t/out/bzip2/app/run'], 'extracted_files': ['app', 'app/run', 'app/same']}`},
	} {
		if test[0] != test[1] {
			t.Errorf("got %s, want %s", test[0], test[1])
		}
	}
}

func testUpdates(t *testing.T, p *plantest.Project) {
	var served atomic.Value
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		fmt.Fprint(w, served.Load())
	}))
	defer server.Close()
	if err := p.Host.Forward(server.Listener.Addr().String(), server.Listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		member, want string
		downloads    int32
	}{{"app/f=1", "1 mine", 1}, {"app/f=1", "1 mine mine", 1}, {"app/f=2", "2 mine", 2}} {
		archive := tarOf(step.member)
		served.Store(archive)
		state := p.Apply(fmt.Sprintf("a: {archive.extracted: [name: /srv/t, source: '%s/a.tar', source_hash: %x, source_hash_update: true, clean: true]}",
			server.URL, sha256.Sum256([]byte(archive))))["a"]
		if got := p.Sh("printf ' mine' >>/srv/t/app/mine; cat /srv/t/app/*"); got != step.want || downloads.Load() != step.downloads {
			t.Errorf("%+v: got %q after %d downloads: %v", step, got, downloads.Load(), state)
		}
	}
	state := p.Apply("a: {archive.extracted: [name: /srv/t/unchecked, source: '" + server.URL + "/a.tar', use_etag: true]}")["a"]
	if state.Failed() || p.Sh("cat /srv/t/unchecked/app/f") != "2" {
		t.Errorf("with use_etag and no checksum: %v", state)
	}
}

func testEscapes(t *testing.T, p *plantest.Project) {
	p.Sh("mkdir -p /srv/t/outside /srv/t/planted.tar; ln -s /srv/t/outside /srv/t/planted.tar/a")
	var sls strings.Builder
	for name, archive := range map[string]string{
		"dots.tar": tarOf("a/../../outside/f=x"), "absolute.tar": tarOf("/srv/t/outside/f=x"), "link.tar": tarOf("a -> ../outside", "a/f=x"),
		"planted.tar": tarOf("a/f=x"), "dots.zip": zipOf("../outside/f=x"), "short.tar": tarOf("a/f=" + strings.Repeat("x", 2000))[:1024],
	} {
		p.Write(name, archive)
		fmt.Fprintf(&sls, "/srv/t/%[1]s: {archive.extracted: [source: 'salt://%[1]s', enforce_toplevel: false]}\n", name)
	}
	p.Write("bomb.tar", tarOf("a=1", "b=2"))
	states := p.Apply(sls.String() + "/srv/t/bomb: {archive.extracted: [source: 'salt://bomb.tar']}")
	// BusyBox finds an archive short only as it extracts. What it leaves must not pass for the whole.
	if again := p.Apply("a: {archive.extracted: [name: /srv/t/short.tar, source: 'salt://short.tar']}"); !again["a"].Failed() {
		t.Error(again)
	}
	if made := p.Sh("find /srv/t -type f ! -path '/srv/t/short.tar/*'"); made != "" || len(states.Failed()) != len(states) {
		t.Errorf("made %q:%v", made, states)
	}
}

// testFullDisk shows that a member which was cut short is not taken for present.
func testFullDisk(t *testing.T, p *plantest.Project) {
	p.Sh("mount -t tmpfs -o size=64k tmpfs /srv/t")
	defer p.Sh("umount /srv/t")
	p.Write("a.tar", tarOf("app/f="+strings.Repeat("x", 100000)))
	const sls = "a: {archive.extracted: [name: /srv/t, source: 'salt://a.tar']}"
	if state := p.Apply(sls)["a"]; !state.Failed() {
		t.Fatal(state)
	}
	p.Sh("mount -o remount,size=1m /srv/t")
	if state := p.Apply(sls)["a"]; !state.Changed() || p.Sh("wc -c </srv/t/app/f") != "100000" {
		t.Error(state)
	}
}
