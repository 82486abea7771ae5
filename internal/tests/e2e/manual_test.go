//go:build unix

package e2e

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

// A setting is what a page needs beyond three embedded hosts, and beyond its
// archive in testdata/manual. Of that archive, before.sh and after.sh are typed
// before and after the page, and the other files are in the reader's folder.
type setting struct {
	system *testenv.Options // real hosts instead
	needs  []string         // programs
	moved  []string         // folders of the machine, which the archive has below the reader's
	proof  string           // succeeds on web1 in the end
	before func(r rig)
	after  func(r rig, printedBy func(command string) string)
}

var settings = map[string]setting{
	"README.md": {
		system: &testenv.Options{Hosts: 2},
		proof:  "grep -qx 2.0 /usr/share/demo-lib/version && test ! -e /run/reboot-required && grep -q 'web1 is managed' /etc/managed-by-plan",
	},
	"docs/tutorial.md": {
		system: &testenv.Options{Names: []string{"web1", "web2", "db1"}},
		proof:  "grep -qx 'workers = 8' /etc/demo-app.conf && systemctl is-active demo-app",
	},
	"docs/guides/patch-night.md": {
		system: &testenv.Options{Names: []string{"db1", "db2", "web1", "web2", "web3", "web4", "web5"}, DemoApp: true},
		needs:  []string{"git"},
		before: func(r rig) { r.onAll(recordFlight) },
		after:  checkPatchNight,
	},
	"docs/guides/undo.md": {
		system: &testenv.Options{DemoApp: true},
		proof:  "grep -qx 1.0 /usr/share/demo-lib/version && test ! -e /etc/demo-app.conf && test ! -e /etc/ssh/sshd_config.d/admins.conf",
	},
	"docs/guides/coming-from-salt.md": {moved: []string{"/etc/salt", "/srv"}},
	"docs/guides/extending.md":        {needs: []string{"python3"}, proof: "grep -x 'written on web1' ~/note"},
	"docs/guides/practice-hosts.md":   {needs: []string{"ssh"}, before: buildTestfleet},
	"docs/guides/secrets.md":          {needs: []string{"gpg", "sops", "age-keygen", "ssh-keygen"}},
	"docs/reference/files.md":         {proof: "grep -x 'This is web1. Ask ops before you change it.' ~/motd"},
	"docs/reference/python.md":        {needs: []string{"python3"}},
	"docs/reference/ssh.md":           {needs: []string{"ssh"}},
	"docs/reference/states.md":        {needs: []string{"git"}, proof: "test -s ~/started"},
}

// goModulePage is run by TestModuleOfTheManual in the package plan, since it builds a program.
const goModulePage = "docs/guides/extending-in-go.md"

// TestManual does what each page tells its reader to do. docs/testing.md has the rules.
func TestManual(t *testing.T) {
	t.Parallel()
	pages := readManual(t)
	for name := range settings {
		if len(pages[name].blocks) == 0 {
			t.Errorf("%s has a setting, and nothing to run", name)
		}
	}
	if !strings.Contains(readInCheckout(t, "plan/plan_test.go"), goModulePage) {
		t.Errorf("no test runs %s", goModulePage)
	}
	for name, p := range pages {
		if len(p.blocks) > 0 && name != goModulePage {
			t.Run(strings.TrimPrefix(name, "docs/"), func(t *testing.T) { p.follow(t, settings[name]) })
		}
	}
}

func (p page) follow(t *testing.T, s setting) {
	script, err := p.script(t)
	if err != nil {
		t.Fatal(err)
	}
	r := s.start(t)
	before, after := r.unpack(path.Join("testdata/manual", strings.TrimSuffix(strings.TrimPrefix(p.path, "docs/"), ".md")+".txtar"))
	p.wantFilesUsed(t, after)
	for _, folder := range s.moved {
		script = strings.ReplaceAll(script, " "+folder+"/", " ."+folder+"/")
	}
	printed := strings.Split(r.typeIn("set -e\n"+before+"set +e\n"+script+"set -ex\n"+after), blockEnd)
	latest := ""
	for i, b := range p.blocks {
		if b.isCommands() {
			latest = printed[i]
		} else if err := hasLines(latest, b.text); b.mark == "output" && err != nil {
			t.Errorf("%s:%d: %v:\n%s", p.path, b.line, err, latest)
		}
	}
	if s.proof != "" {
		r.on("web1", s.proof)
	}
	if s.after != nil {
		s.after(r, func(command string) string {
			return printed[slices.IndexFunc(p.blocks, func(b block) bool { return strings.Contains(b.text, command) })]
		})
	}
}

// start gives the reader hosts, and a folder with an inventory and the examples.
func (s setting) start(t *testing.T) rig {
	for _, program := range s.needs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("PLAN_TEST_REQUIRE_SOPS") != "1" {
			t.Skip(err)
		}
	}
	var r rig
	if s.system != nil {
		r = onSystem(t, *s.system)
	} else {
		r = onEmbedded(t, withRoles("db1", "web1", "web2"))
	}
	config, err := os.ReadFile(r.SSHConfig)
	if err = errors.Join(err, os.CopyFS(r.Root+"/examples", os.DirFS(checkoutDir+"/examples"))); err != nil {
		t.Fatal(err)
	}
	// No example may reach a host that is not the test's.
	r.Write("../home/.ssh/config", "Host db? web?\n  ProxyCommand none\n"+string(config)+"  ProxyCommand false\n")
	r.Write("inventory.yaml", "{db1: {grains: {role: db}}, web1: {grains: {role: web}}, web2: {grains: {role: web}}}")
	if err := os.Chmod(r.Write("../bin/plan", "#!/bin/sh\n"+plantest.ShellFunction(t)+`plan "$@"`), 0o755); err != nil {
		t.Fatal(err)
	}
	if s.before != nil {
		s.before(r)
	}
	return r
}

// unpack writes the files of a page's archive, if it has one, and returns its two scripts.
func (r rig) unpack(name string) (before, after string) {
	archive, err := txtar.ParseFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", ""
	} else if err != nil {
		r.t.Fatal(err)
	}
	for _, file := range archive.Files {
		switch file.Name {
		case "before.sh":
			before = string(file.Data)
		case "after.sh":
			after = string(file.Data)
		default:
			r.Write(file.Name, string(file.Data))
		}
	}
	return before, after
}

// wantFilesUsed fails for a file that is saved, and that neither another block nor the test names.
func (p page) wantFilesUsed(t *testing.T, after string) {
	for _, saved := range p.blocks {
		stem := strings.TrimSuffix(path.Base(saved.file()), path.Ext(saved.file()))
		foundByPlan := slices.Contains([]string{"inventory", "top", "init", "Planfile"}, stem)
		isNamed := slices.ContainsFunc(p.blocks, func(b block) bool { return b != saved && strings.Contains(b.text, stem) })
		if saved.file() != "" && !foundByPlan && !isNamed && !strings.Contains(after, stem) {
			t.Errorf("%s:%d: nothing reads %s", p.path, saved.line, saved.file())
		}
	}
}

// typeIn runs a script in the reader's folder, with nothing of this machine's user, and returns what it printed.
func (r rig) typeIn(script string) string {
	r.t.Helper()
	top := filepath.Dir(r.Root)
	sh := exec.CommandContext(r.t.Context(), "bash", "-c", scriptHead+script)
	sh.Dir = r.Root
	sh.Env = []string{
		"HOME=" + top + "/home", "PATH=" + top + "/bin:" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir(), "fleet=" + r.Fleet.Dir,
		"GIT_ALLOW_PROTOCOL=file", "GIT_AUTHOR_NAME=ann", "GIT_COMMITTER_NAME=ann", "EMAIL=ann@example.com", "GORACE=atexit_sleep_ms=0",
	}
	printed, err := sh.CombinedOutput()
	if err != nil || strings.Contains(string(printed), "warning: Rendering") {
		r.t.Fatalf("%v\n%s", err, printed)
	}
	return string(printed)
}

// buildTestfleet does the part of "make build testfleet" that the test's own binary cannot play.
func buildTestfleet(r rig) {
	build := exec.CommandContext(r.t.Context(), "go", "build", "-trimpath", "-ldflags=-s -w", "-o", r.Root+"/bin/", "./cmd/testfleet")
	build.Dir, build.Env = checkoutDir, append(os.Environ(), "CGO_ENABLED=0")
	if printed, err := build.CombinedOutput(); err != nil {
		r.t.Fatalf("%v\n%s", err, printed)
	}
}
