package output

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

// junitSuite is one host's part in one step.
type junitSuite struct {
	XMLName xml.Name `xml:"testsuite"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Time  junitTime   `xml:"time,attr"`
	Cases []junitCase `xml:"testcase"`

	names distinctNames
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    junitTime     `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

type junitTime time.Duration

func (t junitTime) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, time.Duration(t).Seconds(), 'f', 3, 64), nil
}

// distinctNames numbers a name that comes again. GitLab shows only one of the cases that share a class and a name.
type distinctNames map[string]int

func (d distinctNames) next(name string) string {
	name = words.Line(name)
	if d[name]++; d[name] > 1 {
		return fmt.Sprintf("%s (%d)", name, d[name])
	}
	return name
}

func (s *junitSuite) add(c junitCase) {
	c.Class, c.Name = s.Name, s.names.next(c.Name)
	s.Cases, s.Time = append(s.Cases, c), s.Time+c.Time
	switch s.Tests++; {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

func newProblem(kind, message, details string) *junitProblem {
	return &junitProblem{Type: kind, Message: words.Cut(words.Line(message), 3*endingWidth), Details: details}
}

// writeJUnit goes over the suites twice, as the totals come first and a fleet's suites are too many to keep.
func writeJUnit(out buffer, r *result.Report, o Options) error {
	suites, course := junitSuites(r, o), r.Course()
	var total junitCounts
	for s := range suites {
		total = junitCounts{total.Tests + s.Tests, total.Failures + s.Failures, total.Errors + s.Errors, total.Skipped + s.Skipped}
	}
	attribute := func(name, text string) xml.Attr { return xml.Attr{Name: xml.Name{Local: name}, Value: text} }
	root := xml.StartElement{Name: xml.Name{Local: "testsuites"}, Attr: []xml.Attr{
		attribute("name", commandOf(course.Job)), attribute("tests", strconv.Itoa(total.Tests)), attribute("failures", strconv.Itoa(total.Failures)),
		attribute("errors", strconv.Itoa(total.Errors)), attribute("skipped", strconv.Itoa(total.Skipped)), attribute("time", fmt.Sprintf("%.3f", course.Last.Sub(course.Started).Seconds())),
	}}
	out.put(xml.Header)
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	if err := encoder.EncodeToken(root); err != nil {
		return err
	}
	for s := range suites {
		if err := encoder.Encode(s); err != nil {
			return err
		}
	}
	defer out.put("\n")
	return cmp.Or(encoder.EncodeToken(root.End()), encoder.Close())
}

func junitSuites(r *result.Report, o Options) iter.Seq[*junitSuite] {
	sections, course := sectionsOf(r), r.Course()
	hasResult := map[string]bool{}
	for _, step := range r.Steps() {
		hasResult[step.Label()] = true
	}
	return func(yield func(*junitSuite) bool) {
		names, isRed := distinctNames{}, false
		for _, section := range sections {
			for i := range section.returns {
				ret := &section.returns[i]
				name := ret.Host
				if section.step != "" {
					name = section.step + "/" + name
				}
				suite := &junitSuite{Name: names.next(name), names: distinctNames{}}
				suite.addHost(ret, &section, course.Test, o)
				if isRed = isRed || suite.Errors > 0 || ret.Status == result.Failed; !yield(suite) {
					return
				}
			}
		}
		// A job that has not succeeded must never read as green.
		job := &junitSuite{Name: names.next("job"), names: distinctNames{}}
		if r.ExitStatus() != 0 && (!isRed || !course.Finished || course.Stopped != "") {
			job.add(junitCase{Name: commandOf(course.Job), Error: newProblem("job", verdictOf(r), words.Clean(strings.Join(course.Errors, "\n")))})
		}
		job.addNotRun(slices.DeleteFunc(r.StepsNotRun(), func(label string) bool { return hasResult[label] }))
		if job.Tests > 0 {
			yield(job)
		}
	}
}

func (s *junitSuite) addHost(ret *result.Return, of *section, test bool, o Options) {
	hasResult := map[string]bool{} // as one whose requisite has failed does
	for _, state := range inRunOrder(ret.States) {
		if s.add(stateCase(&state, test, o)); state.Failed() {
			hasResult[state.Label()] = true
		}
	}
	for _, label := range of.mayHaveRun[ret.Host] {
		s.add(junitCase{Name: label, Skipped: newProblem("", "it was sent ahead, and may have run", "")})
	}
	s.addNotRun(slices.DeleteFunc(slices.Clone(of.notRun[ret.Host]), func(label string) bool { return hasResult[label] }))
	if len(ret.States) > 0 && ret.Answered() {
		return
	}
	c := junitCase{Name: ret.Function}
	details := func() string { return briefText(o, func(b briefer) { b.host(ret, 0) }) }
	switch {
	case ret.Status == result.Succeeded:
		c.Output = details()
	case ret.Status == result.NotStarted:
		c.Skipped = newProblem("", strings.TrimSuffix("not started: "+ret.Cause, ": "), "")
	case !ret.Answered():
		c.Error = newProblem(string(ret.Status), string(ret.Status)+": "+ret.Cause, words.Clean(ret.Cause))
	case ret.Shape == result.OfErrors:
		c.Error = newProblem(string(ret.Status), ret.Reason(), details())
	default:
		c.Failure = newProblem(string(ret.Status), ret.Reason(), details())
	}
	s.add(c)
}

func (s *junitSuite) addNotRun(labels []string) {
	for _, label := range labels {
		s.add(junitCase{Name: label, Skipped: newProblem("", "a failure or an interruption kept it from running", "")})
	}
}

func stateCase(s *result.State, test bool, o Options) junitCase {
	c := junitCase{Name: stateTitle(s), Time: junitTime(s.Duration)}
	details := func() string { return briefText(o, func(b briefer) { b.details(s, 0) }) }
	switch isPending := s.Verdict == result.WouldChange; {
	case s.Failed():
		c.Failure = newProblem("failed", s.Reason(), details())
	case (test || isPending) && stateChanges(*s):
		c.Failure = newProblem("drift", s.Comment, details())
	case isPending:
		c.Skipped = newProblem("", s.Comment, "")
	case s.Changed() || len(s.Warnings) > 0:
		c.Output = details()
	}
	return c
}
