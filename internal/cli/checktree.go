package cli

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/engine/check"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/value"
)

// Without -v, this many findings of a cause are shown, and this many places of each.
const (
	shownFindings = 10
	shownPlaces   = 2
)

func (s *session) checkTree(ctx context.Context, e *engine.Engine, saltWords []string, options engine.Options, closeProgress func()) error {
	checked, err := e.CheckTree(ctx, saltWords, options)
	if closeProgress(); err != nil {
		return s.annotateFailure(err)
	}
	switch {
	case s.wantsData():
		err = output.PrintValue(s.Stdout, describeTree(checked), s.outputOptions())
	case s.Out == githubFormat:
		s.annotateTree(checked)
	default:
		s.printTree(checked)
	}
	if err == nil && checked.Stops() {
		return exitStatus(result.ExitFailed)
	}
	return err
}

func placesOf(finding check.Finding) (places []string) {
	for _, at := range finding.Places {
		places = append(places, at.String())
	}
	return places
}

func (s *session) printTree(checked *check.TreeResult) {
	for _, group := range checked.Groups {
		count, verdict := 0, "note"
		for _, finding := range group.Findings {
			count += len(finding.Places)
		}
		if group.Stops {
			verdict = "fails"
		}
		fmt.Fprintf(s.Stdout, "%s: %s (%d)\n", verdict, group.Title, count)
		for i, finding := range group.Findings {
			limit := shownPlaces
			if s.Verbose {
				limit = len(finding.Places)
			} else if i == shownFindings {
				fmt.Fprintf(s.Stdout, "       and %d more, which -v shows\n", len(group.Findings)-i)
				break
			}
			fmt.Fprintf(s.Stdout, "%5d  %s\n         %s\n", len(finding.Places), words.Line(finding.Subject), words.Some(placesOf(finding), limit))
		}
		fmt.Fprintf(s.Stdout, "  What to do: %s\n\n", group.Advice)
	}
	if s.Verbose {
		for _, warning := range checked.Warnings {
			fmt.Fprintln(s.Stderr, "warning: "+words.Line(warning))
		}
	} else if len(checked.Warnings) > 0 {
		fmt.Fprintf(s.Stderr, "note: runs would give %s, which -v shows.\n", english.Count(len(checked.Warnings), "warning"))
	}
	fmt.Fprintln(s.Stderr, "note: "+basisOf(checked))
	fmt.Fprintln(s.Stdout, tallyOf(checked))
}

func tallyOf(checked *check.TreeResult) string {
	return fmt.Sprintf("Read %s, %d of them pillar. Of %d state files and plans, %d had no fault, %d would not run, and %d could not be checked in full.",
		english.Count(checked.Files, "file"), checked.PillarFiles, len(checked.Sound)+len(checked.Failing)+len(checked.Unsure),
		len(checked.Sound), len(checked.Failing), len(checked.Unsure))
}

// basisOf says what the files were rendered with, since other hosts may take other branches.
func basisOf(checked *check.TreeResult) string {
	text := "files were rendered for " + words.Some(checked.Hosts, namedHosts) + ", with the grains of Debian 12 under the inventory's."
	if len(checked.Hosts) == 0 {
		text = "there is no inventory, so files were rendered for a Debian 12 host named 'host'. Pass -i to check them with your hosts' pillar."
	}
	if checked.WithoutPillar {
		text += " Pillar did not render, and was left out."
	}
	return text
}

func describeTree(checked *check.TreeResult) *value.Map {
	causes := value.NewList()
	for _, group := range checked.Groups {
		findings := value.NewList()
		for _, finding := range group.Findings {
			findings.Append(value.MapOf("subject", finding.Subject, "count", len(finding.Places), "places", value.Strings(placesOf(finding))))
		}
		causes.Append(value.MapOf("cause", group.Key, "title", group.Title, "fails", group.Stops, "advice", group.Advice, "findings", findings))
	}
	return value.MapOf("files", checked.Files, "pillar_files", checked.PillarFiles, "hosts", value.Strings(checked.Hosts), "without_pillar", checked.WithoutPillar, "sound", value.Strings(checked.Sound),
		"failing", value.Strings(checked.Failing), "unsure", value.Strings(checked.Unsure), "causes", causes, "warnings", value.Strings(checked.Warnings))
}
