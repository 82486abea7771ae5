//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(yaml|sh)\n(.*?)^```")
	fileHeading = regexp.MustCompile(`^# (\S+\.yaml)\b`)
)

// A page's YAML blocks that start with a file name are saved, and its sh blocks are run, in order.
func TestThePagesExamplesRun(t *testing.T) {
	t.Parallel()
	for page, proof := range map[string]string{
		"README.md":               "grep -qx 2.0 /usr/share/demo-lib/version && test ! -e /run/reboot-required",
		"docs/tutorial.md": "grep -qx 'workers = 8' /etc/demo-app.conf && systemctl is-active demo-app",
		"docs/reference/plans.md":           "grep -qx 2.0 /usr/share/demo-lib/version",
	} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			r := onSystem(t, testenv.Options{Names: []string{"web1", "web2", "db1"}, DemoApp: page == "README.md"})
			text, err := os.ReadFile("../../../" + page)
			if err != nil {
				t.Fatal(err)
			}
			config, _ := os.ReadFile(r.SSHConfig)
			r.Write("home/.ssh/config", string(config))
			r.Write("inventory.yaml", "{web1: {}, web2: {}, db1: {}}")
			for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
				if heading := fileHeading.FindStringSubmatch(block[2]); block[1] == "yaml" && heading != nil {
					r.Write(heading[1], block[2])
				} else if block[1] == "sh" {
					r.typeIn(block[2])
				}
			}
			r.Sh(proof)
		})
	}
}

// typeIn runs lines in a shell in the project's folder, with no flags but their own.
func (r rig) typeIn(lines string) {
	r.t.Helper()
	sh := exec.CommandContext(r.t.Context(), "sh", "-ex", "-c", plantest.ShellFunction(r.t)+lines)
	sh.Dir, sh.Env = r.Root, append(os.Environ(), "HOME="+r.Root+"/home", "PLAN_STATE_DIR="+r.StateDir, "PLAN_PROJECT=none")
	if printed, err := sh.CombinedOutput(); err != nil || strings.Contains(string(printed), "warning: Rendering") {
		r.t.Fatalf("%v\n%s", err, printed)
	}
}

var link = regexp.MustCompile(`\[[^\]']*\]\(([^):#]*)(?:#([^)]*))?\)`)

func TestThePagesLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../../docs/*.md")
	for _, page := range append(pages, "../../../README.md") {
		text, _ := os.ReadFile(page)
		for _, found := range link.FindAllStringSubmatch(string(text), -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := os.Stat(target); err != nil || (found[2] != "" && !hasHeading(target, found[2])) {
				t.Errorf("%s: %s leads nowhere", page, found[0])
			}
		}
	}
}

var notInAnchor = regexp.MustCompile(`[^\w -]`)

func hasHeading(page, anchor string) bool {
	text, _ := os.ReadFile(page)
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			continue
		}
		if title := strings.TrimSpace(notInAnchor.ReplaceAllString(strings.ToLower(line), "")); strings.ReplaceAll(title, " ", "-") == anchor {
			return true
		}
	}
	return false
}
