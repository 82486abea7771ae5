package pkg

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// problem is a manager's failure, laid out as Salt's CommandExecutionError is.
type problem struct {
	doing   string
	errors  []string
	changes *value.Map // shown if set: a state reports them apart
}

func (p *problem) Error() string {
	var b strings.Builder
	b.WriteString("Problem encountered " + p.doing + ". Additional info follows:\n\n")
	if p.changes != nil {
		b.WriteString("changes:\n")
		writeNested(&b, p.changes, "    ")
	}
	b.WriteString("errors:")
	for _, text := range p.errors {
		b.WriteString("\n    - " + strings.ReplaceAll(text, "\n", "\n      "))
	}
	return b.String()
}

func writeNested(b *strings.Builder, v value.Value, indent string) {
	m, isMap := v.(*value.Map)
	if !isMap {
		if text := value.Str(v); text != "" {
			b.WriteString(indent + text + "\n")
		}
		return
	}
	b.WriteString(indent + "----------\n")
	for key, entry := range m.All() {
		b.WriteString(indent + value.Str(key) + ":\n")
		writeNested(b, entry, indent+"    ")
	}
}

var scriptletStart = regexp.MustCompile(`Running scriptlet: |\) Installing: `)

// faults explains a failed transaction.
func faults(out modules.Output, d delta) []string {
	// apt, zypper and apk explain unmet dependencies on standard output.
	for _, heading := range []string{"The following packages have unmet", "\nProblem: ", "World updated, but"} {
		if start := strings.Index(d.log, heading); start >= 0 {
			out.Stderr = d.log[start:] + out.Stderr
			break
		}
	}
	// dnf and zypper print a failed scriptlet's output there too.
	for _, part := range scriptletStart.Split(d.log, -1)[1:] {
		if printed, _, failed := strings.Cut(part, " scriptlet failed"); failed && out.Stderr != "" {
			_, printed, _ = strings.Cut(printed, "\n")
			out.Stderr = printed + " scriptlet failed\n" + out.Stderr
		}
	}
	out.Stdout = d.log
	found := []string{lastLines(out.Err().Error())}
	if broken := d.after.namesIf(record.broken); len(broken) > 0 {
		found = append(found, "These packages are not fully installed, and fail every transaction until they are mended or removed: "+strings.Join(broken, ", "))
	}
	return found
}

// scriptFailure ends with the line by which rpm or pacman says that a package's script failed.
var scriptFailure = regexp.MustCompile(`(?m)(?:^.*\n){0,3}^.*(?:scriptlet failed|command failed to execute correctly).*$`)

// scriptFailures returns a warning for each script that failed in a transaction which succeeded.
func scriptFailures(log string) []string {
	const most = 10
	warnings := scriptFailure.FindAllString(log, most)
	for i, lines := range warnings {
		warnings[i] = "A package's script failed, and the manager went on:\n" + strings.TrimSpace(lines)
	}
	return warnings
}

func lastLines(text string) string {
	const mostLines = 40
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-mostLines):], "\n")
}

// returned makes a function's result of a transaction's. A failure's message then holds the changes.
func returned(c *modules.Call, d delta, changes *value.Map, err error) (modules.Return, error) {
	warn(c, d.warnings)
	if failure, ok := errors.AsType[*problem](err); ok {
		failure.changes = changes
	} else if err != nil && changes.Len() > 0 {
		err = fmt.Errorf("%w\nchanges: %s", err, value.Repr(changes))
	}
	return modules.Return{Value: changes}, err
}

// warn is how a function gives its warnings.
func warn(c *modules.Call, warnings []string) {
	for _, warning := range warnings {
		c.Log(modules.Warning, warning)
	}
}
