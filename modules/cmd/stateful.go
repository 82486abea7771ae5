package cmd

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// stateful is a boolean, or a list that names the command for test runs.
type stateful struct {
	on       bool
	testName string
}

func (s *stateful) DecodeArg(v value.Value, _ value.Origin) (err error) {
	if _, isList := v.(*value.List); !isList {
		s.on, err = signature.Bool(v)
		return err
	}
	options, err := signature.Map(v)
	if err != nil {
		return err
	}
	s.on = options.Len() > 0
	if name, found := options.Get("test_name"); found {
		s.testName, err = signature.Text(name, options.Origin("test_name"))
	}
	return err
}

func (s stateful) nameFor(c *modules.Call, name string) string {
	if c.Test && s.testName != "" {
		return s.testName
	}
	return name
}

// reinterpret lets a command's output say what changed, as Salt's _reinterpreted_state does.
func reinterpret(result outcome) (modules.Outcome, error) {
	var state modules.Outcome
	if result.stdout == "" {
		state.Comment = result.stderr
		return result.judge(state)
	}
	report, rest, err := parseReport(result.stdout)
	if err != nil {
		return modules.Outcome{Changes: result.value()}, modules.Failf("%w", err)
	}
	if comment, found := report.Get("comment"); found {
		state.Comment = value.Str(comment)
		report.Delete("comment")
	}
	said, found := report.Get("changed")
	if !found {
		return result.judge(state)
	}
	switch strings.ToLower(value.Str(said)) {
	case "false", "no", "0":
	case "true", "yes", "1":
		for key, field := range result.value().All() {
			if !report.Has(key) {
				report.Set(key, field)
			}
		}
		report.Set("stdout", rest)
		state.Changes = report
	default:
		return modules.Outcome{Changes: result.value()}, modules.Failf("Failed parsing boolean value: %s", value.Str(said))
	}
	return result.judge(state)
}

var errNoReport = errors.New("Failed parsing script output! Stdout must be JSON or a line of name=value pairs.")

// parseReport returns what a stateful command reported, and the output before that.
func parseReport(stdout string) (report *value.Map, rest string, err error) {
	if parsed, err := value.ParseJSON([]byte(stdout)); err == nil {
		if report, isObject := parsed.(*value.Map); isObject {
			return report, "", nil
		}
		return nil, "", errors.New("script JSON output must be a JSON object (e.g., {})!")
	}
	newline := strings.LastIndexByte(strings.TrimRightFunc(stdout, unicode.IsSpace), '\n')
	words, err := shell.Split(stdout[newline+1:])
	if err != nil {
		return nil, "", errNoReport
	}
	report = value.NewMap()
	for _, word := range words {
		key, content, isPair := strings.Cut(word, "=")
		if !isPair {
			return nil, "", errNoReport
		}
		report.Set(key, content)
	}
	if newline < 0 {
		// Salt slices up to index -1 here, which keeps all of a lone line but its last character.
		_, size := utf8.DecodeLastRuneInString(stdout)
		newline = len(stdout) - size
	}
	return report, stdout[:newline], nil
}
