package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine/check"
	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/value"
)

// githubFormat makes "check" print the workflow commands with which GitHub Actions marks lines of a pull request.
const githubFormat = "github"

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	leadingPlace   = regexp.MustCompile(`(?s)^(\S[^:]*):(\d+): (.*)`)
)

// annotate prints one command. Its level is error, warning or notice.
func (s *session) annotate(level string, at value.Origin, title, message string) {
	properties := ""
	if at.File != "" {
		properties = "file=" + escapeProperty.Replace(words.Clean(inWorkspace(at.File))) + ","
	}
	if at.File != "" && at.Line > 0 {
		properties += "line=" + strconv.Itoa(at.Line) + ","
	}
	fmt.Fprintf(s.Stdout, "::%s %stitle=%s::%s\n", level, properties, escapeProperty.Replace(title), escapeMessage.Replace(words.Clean(message)))
}

// annotateText is annotate for a message that may begin with its place.
func (s *session) annotateText(level, message string) {
	var at value.Origin
	if match := leadingPlace.FindStringSubmatch(message); match != nil {
		at.File, message = match[1], match[3]
		at.Line, _ = strconv.Atoi(match[2]) // one that is too large is left out
	}
	s.annotate(level, at, "plan check", message)
}

// inWorkspace returns a path as the repository has it, which need not be from the working folder.
func inWorkspace(file string) string {
	workspace := os.Getenv("GITHUB_WORKSPACE")
	if full, err := filepath.Abs(file); err == nil && workspace != "" {
		if relative, inside := localpath.Relative(workspace, full); inside {
			file = relative
		}
	}
	return filepath.ToSlash(file)
}

func (s *session) annotateCheck(file string, checked *check.Result, warnings []string) {
	for _, fault := range checked.Faults {
		s.annotate("error", cmp.Or(inTemplate(fault), fault.At, value.Origin{File: file}), "plan check", cmp.Or(fault.Brief, fault.Message))
	}
	for _, warning := range warnings {
		s.annotateText("warning", warning)
	}
	places := map[string]value.Origin{}
	for _, gap := range checked.Unchecked {
		places[gap.Text] = gap.At
	}
	for _, note := range checked.Notes {
		s.annotate("notice", places[note], "plan check", note)
	}
	fmt.Fprintln(s.Stderr, verdictOf(file, checked))
}

// inTemplate returns the line of a template file that has a state's fault, which is the one to mend, or no place.
func inTemplate(fault *diag.Diagnostic) value.Origin {
	if cause, is := errors.AsType[*jinja.Error](fault); is {
		if _, err := os.Stat(cause.File); err == nil { // one in 'contents' has no file
			return value.Origin{File: cause.File, Line: cause.Line}
		}
	}
	return value.Origin{}
}

func (s *session) annotateTree(checked *check.TreeResult) {
	for _, group := range checked.Groups {
		level := "notice"
		if group.Stops {
			level = "error"
		}
		for _, finding := range group.Findings {
			for _, at := range finding.Places {
				s.annotate(level, at, group.Title, finding.Subject+"\n"+group.Advice)
			}
		}
	}
	for _, warning := range checked.Warnings {
		s.annotateText("warning", warning)
	}
	fmt.Fprintln(s.Stderr, "note: "+basisOf(checked))
	fmt.Fprintln(s.Stderr, tallyOf(checked))
}

// annotateFailure marks what has kept a check from beginning, such as a broken inventory, and returns it.
func (s *session) annotateFailure(err error) error {
	if s.Out == githubFormat {
		for _, fault := range diag.Split(err, value.Origin{}) {
			s.annotateText("error", fault.Summary())
		}
	}
	return err
}
