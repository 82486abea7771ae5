package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/project"
)

type cpCommand struct {
	Paths []string `arg:"" name:"path" help:"FILE... TARGET:PATH sends files and folders. TARGET:PATH DIR fetches one to DIR/HOST/BASENAME."`
	rolloutFlags
}

func (*cpCommand) Help() string {
	return `It sends by the rules of 'cp -r', copies only what differs, and deletes nothing. A path that ends in a slash is made.

Examples:

    plan cp app.tar.gz 'web*:/srv/releases/' --batch 25%
    plan cp conf/. 'G@role:db:/etc/app' --test
    plan cp 'web*:/var/log/nginx' logs`
}

// Validate is called by kong, so its errors are those of a command line that cannot be read.
func (c *cpCommand) Validate() error {
	if len(c.Paths) == 0 {
		return nil // kong says what is missing
	}
	_, _, err := readCopy(c.Paths)
	return err
}

func (c *cpCommand) Run(s *session) error {
	target, asked, err := readCopy(c.Paths)
	if err != nil {
		return err
	}
	return s.start(engine.Request{
		Command: project.CommandCopy, Target: target, Subject: "cp." + asked.Direction(), Copy: asked, Options: s.options(jobFlags{rolloutFlags: c.rolloutFlags}),
	})
}

func readCopy(paths []string) (target string, _ *project.Copy, _ error) {
	sources, destination := paths[:len(paths)-1], paths[len(paths)-1]
	fetches := slices.ContainsFunc(sources, isOnHosts)
	switch {
	case len(sources) == 0 || slices.Contains(paths, ""):
		return "", nil, errors.New("give FILE TARGET:PATH, or TARGET:PATH DIR")
	case fetches && isOnHosts(destination):
		return "", nil, errors.New("one side must be on this machine; write a local name with a colon as ./NAME")
	case fetches && len(sources) > 1:
		return "", nil, errors.New("it fetches one TARGET:PATH at a time")
	case fetches:
		target, path := splitHostPath(sources[0])
		return target, &project.Copy{Fetch: true, Sources: []string{path}, Destination: destination}, nil
	case !isOnHosts(destination):
		return "", nil, errors.New("one side must be TARGET:PATH, as in 'web*:/etc/motd'")
	}
	target, path := splitHostPath(destination)
	return target, &project.Copy{Sources: sources, Destination: path}, nil
}

// isOnHosts goes by scp's rule that a slash before the first colon makes a path local, but for a target such as S@10.0.0.0/8.
func isOnHosts(word string) bool {
	before, _, hasColon := strings.Cut(word, ":")
	start, _, hasSlash := strings.Cut(filepath.ToSlash(before), "/")
	return hasColon && before != "" && filepath.VolumeName(word) == "" && (!hasSlash || strings.Contains(start, "@"))
}

// splitHostPath looks for where a path begins, since a target such as G@role:db has colons too.
func splitHostPath(word string) (target, path string) {
	at := max(strings.LastIndex(word, ":/"), strings.LastIndex(word, ":./"), strings.LastIndex(word, ":~"))
	if at < 0 {
		at = strings.LastIndex(word, ":")
	}
	if at == len(word)-1 {
		return word[:at], "."
	}
	return word[:at], word[at+1:]
}

// hostPrefixes completes "HOST:", unless the word may be the start of a file here, which the shell then offers.
func (l *partialLine) hostPrefixes(word string) (names []string) {
	entries, _ := os.ReadDir(".") // without them, there are only hosts to offer
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), word) }) {
		return nil
	}
	for _, host := range l.hosts() {
		names = append(names, host+":")
	}
	return names
}
