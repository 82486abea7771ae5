// Package transfer copies files and folders between the controller and hosts, for "plan cp".
// It registers no function, so that no template can reach the controller's files through it.
// It serves the engine alone, and its names may change.
//
// A copy looks first, and does only what is missing. So it is safe to do again from its
// start, and none of its questions and contents need to be on a job's record.
package transfer

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

const (
	maxDepth = 256
	// pageSize is how many paths one request asks about, or writes.
	pageSize = 1000
	// namedPaths is how many of the changed paths a result names.
	namedPaths = 20
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	loginScript   = shell.Load(scripts, "login")
	privateScript = shell.Load(scripts, "private")
	publishScript = shell.Load(scripts, "publish")
	linkScript    = shell.Load(scripts, "link")
	readScript    = shell.Load(scripts, "read")
)

// Host is a host whose answers and actions are on no record.
type Host interface {
	modules.Host
	// LookUnrecorded runs a read-only script, and does not remember its answer.
	LookUnrecorded(ctx context.Context, script string) (modules.Output, error)
	// LookOnce answers probes on the record: a resumed job gets the same answers.
	LookOnce(ctx context.Context, probes ...modules.Probe) ([]modules.Output, error)
	// DropAnswers frees the answers that Look has remembered.
	DropAnswers()
	// Progress shows the operator a line, which is not stored. Any goroutine may call it.
	Progress(line string)
	Log(level modules.LogLevel, message string)
}

// Run is one host's part in a copy.
type Run struct {
	Host Host
	// JID names the job, whose temporary files a resume finds by it.
	JID  string
	Test bool
}

func (r Run) call() *modules.Call { return &modules.Call{Host: r.Host, Test: r.Test, Log: r.Host.Log} }

// Copy is what one command copies. It serves all of its hosts at once.
type Copy interface {
	// Run returns what it has changed, also with an error.
	Run(ctx context.Context, r Run) (modules.Outcome, error)
}

// tally counts what a copy has changed, or would.
type tally struct {
	files, folders, links int
	bytes                 int64
	paths                 []string
}

func (t *tally) add(path string, mode fs.FileMode, size int64) {
	switch {
	case mode.IsDir():
		t.folders++
	case mode&fs.ModeSymlink != 0:
		t.links++
	default:
		t.files, t.bytes = t.files+1, t.bytes+size
	}
	if len(t.paths) < namedPaths {
		t.paths = append(t.paths, path)
	}
}

func (t *tally) outcome(destination string, test bool) modules.Outcome {
	if len(t.paths) == 0 {
		return modules.Outcome{Comment: destination + " is up to date"}
	}
	var parts []string
	for _, kind := range []struct {
		count int
		noun  string
	}{{t.files, "file"}, {t.folders, "folder"}, {t.links, "link"}} {
		if kind.count > 0 {
			parts = append(parts, english.Count(kind.count, kind.noun))
		}
	}
	verb := "Copied"
	if test {
		verb = "Would copy"
	}
	return modules.Outcome{
		Comment: fmt.Sprintf("%s %s (%s) to %s", verb, strings.Join(parts, ", "), sizeText(t.bytes), destination),
		Changes: value.MapOf("files", t.files, "folders", t.folders, "links", t.links, "bytes", int(t.bytes), "paths", value.Strings(t.paths)),
	}
}

// underHome expands a leading "~", which the controller's shell has left alone.
func underHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}

// login is what a path and a new file's mode depend on.
type login struct {
	umask fs.FileMode
	home  string
}

func askLogin(ctx context.Context, h Host) (l login, err error) {
	out, err := h.LookUnrecorded(ctx, loginScript.String())
	if err != nil {
		return l, err
	}
	umask, home, _ := strings.Cut(out.Stdout, "\n")
	if _, err := fmt.Sscanf(umask, "%o", &l.umask); err != nil {
		return l, fmt.Errorf("cannot read the host's umask %q", umask)
	}
	l.home = home
	return l, nil
}
