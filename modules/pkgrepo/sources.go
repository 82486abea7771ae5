package pkgrepo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// sources is a host's repository files.
type sources struct {
	manager platform.Packager
	ubuntu  bool
	// arch is apt's own architecture. An answer that the first release stored has none.
	arch string
	// lacksPPATool is set if add-apt-repository is missing.
	lacksPPATool bool
	folders      []string // dnf's reposdir
	files        []file
}

type file struct{ path, text string }

// text returns what a file holds, or nothing if it is missing.
func (s sources) text(path string) string {
	if i := slices.IndexFunc(s.files, func(f file) bool { return f.path == path }); i >= 0 {
		return s.files[i].text
	}
	return ""
}

var askSources = modules.Probe{Name: "pkgrepo.sources", Script: platform.DetectPackager + sourcesScript.String()}

func readSources(ctx context.Context, c *modules.Call) (sources, error) {
	out, err := c.Look(ctx, askSources)
	if err != nil {
		return sources{}, err
	}
	s, err := parseSources(out)
	if err != nil {
		return sources{}, fmt.Errorf("Failed to examine the repositories: %w", err)
	}
	if !slices.Contains([]platform.Packager{platform.Apt, platform.Dnf, platform.Dnf5, platform.Yum, platform.Zypper}, s.manager) {
		return sources{}, refuse(ctx, c)
	}
	return s, nil
}

func parseSources(out modules.Output) (sources, error) {
	parts := strings.Split(out.Stdout, "\x00")
	out.Stdout = "" // the files may hold passwords
	switch {
	case out.Err() != nil:
		return sources{}, out.Err()
	case out.Truncated:
		return sources{}, errors.New("their files are too large to read")
	}
	first, facts, _ := strings.Cut(parts[0], "\n")
	manager, distribution, _ := strings.Cut(first, " ")
	s := sources{manager: platform.Packager(manager), ubuntu: slices.Contains(strings.Fields(distribution), "ubuntu")}
	for line := range strings.Lines(facts) {
		switch key, content, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "arch":
			s.arch = content
		case "ppa":
			s.lacksPPATool = true
		case "folders":
			s.folders = strings.Fields(content)
		}
	}
	for pair := range slices.Chunk(parts[1:], 2) {
		if len(s.files) > 0 && (len(pair) < 2 || !strings.HasPrefix(pair[0], "/")) {
			return sources{}, fmt.Errorf("%s holds a NUL byte: it must be text in UTF-8", s.files[len(s.files)-1].path)
		} else if len(pair) < 2 {
			return sources{}, errors.New("the host's answer is incomplete")
		}
		s.files = append(s.files, file{path: pair[0], text: pair[1]})
	}
	return s, nil
}

// refuse names the package manager whose repositories cannot be managed.
func refuse(ctx context.Context, c *modules.Call) error {
	host, err := platform.Of(ctx, c)
	if err != nil {
		return err
	}
	if config, known := map[platform.Packager]string{platform.Pacman: "/etc/pacman.conf", platform.Apk: "/etc/apk/repositories"}[host.Packager]; known {
		return fmt.Errorf("pkgrepo does not support %s, the package manager of this host (%s): manage %s with a file state", host.Packager, host.Name, config)
	}
	return host.Unsupported("package manager", string(host.Packager), "apt", "dnf", "yum", "zypper")
}

// terminated returns text so that a line can follow it.
func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + lineEnding(text)
}

// lineEnding returns the one for new lines of a text.
func lineEnding(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
