package output

import (
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

// object is a map that is written an entry at a time. Its values are values, objects or deferred.
type object struct{ entries *value.Map }

// deferred is a host's data, which is put in Salt's shape only while it is written.
type deferred func() value.Value

func documentOf(r *result.Report, o Options) object {
	course := r.Course()
	returns := r.Returns(course.JID)
	if course.IsPlan() {
		returns = []result.Return{r.Controller()}
	}
	if o.Verbose {
		returns = withOwnKeys(returns)
	}
	if course.IsPlan() {
		return planDocument(returns[0])
	}
	return hostsDocument(returns)
}

func hostsDocument(returns []result.Return) object {
	hosts := value.NewMap()
	for i := range returns {
		hosts.Set(returns[i].Host, deferred(returns[i].Value))
	}
	return object{hosts}
}

// planDocument is result.Orchestration, with every map above the hosts' data an object.
func planDocument(controller result.Return) object {
	steps := controller.States
	controller.States = make([]result.State, len(steps))
	for i, step := range steps {
		if len(step.Highstate) > 0 {
			step.Changes, step.Highstate = value.MapOf("out", Highstate, "ret", hostsDocument(step.Highstate)), nil
		}
		controller.States[i] = step
	}
	const levelsAboveHosts = 6 // the document, "data", the controller, a step, "changes" and "ret"
	return opened(result.Orchestration(controller), levelsAboveHosts).(object)
}

func opened(v value.Value, levels int) value.Value {
	m, ok := v.(*value.Map)
	if !ok || levels == 0 {
		return v
	}
	entries := value.NewMap()
	for key, item := range m.All() {
		entries.Set(key, opened(item, levels-1))
	}
	return object{entries}
}

func writeJSON(out buffer, v value.Value, indent int) error {
	newLine := "\n" + strings.Repeat(" ", indent)
	switch v := v.(type) {
	case deferred:
		return writeJSON(out, v(), indent)
	case object:
		separator := "{"
		for key, item := range v.entries.All() {
			name, _ := jsonText(value.Str(key), value.JSONOptions{}) // text always can be
			out.put(separator + newLine + "    " + name + ": ")
			if err := writeJSON(out, item, indent+4); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			separator = ","
		}
		if v.entries.Len() == 0 {
			newLine = "{"
		}
		_, err := out.WriteString(newLine + "}")
		return err
	}
	text, err := jsonText(v, value.JSONOptions{Indent: 4})
	out.put(strings.ReplaceAll(text, "\n", newLine))
	return err
}

// jsonText also escapes the characters that JSON allows but a terminal acts on.
func jsonText(v value.Value, o value.JSONOptions) (string, error) {
	data, err := value.AppendJSON(nil, v, o)
	text := string(data)
	if !strings.ContainsFunc(text, words.Unsafe) {
		return text, err
	}
	data = data[:0]
	for _, r := range text {
		if words.Unsafe(r) {
			data = fmt.Appendf(data, `\u%04x`, r)
		} else {
			data = append(data, string(r)...)
		}
	}
	return string(data), err
}

func writeYAML(out buffer, doc object, indent int) {
	if doc.entries.Len() == 0 {
		out.put("{}\n")
	}
	for _, key := range sortedKeys(doc.entries) {
		item, _ := doc.entries.Get(key)
		switch v := item.(type) {
		case deferred:
			item = v()
		case object:
			if item = v.entries; v.entries.Len() > 0 {
				out.put(strings.TrimSuffix(yamlEntry(key, nil, indent), " null\n") + "\n")
				writeYAML(out, v, indent+2)
				continue
			}
		}
		out.put(yamlEntry(key, item, indent))
	}
}

func yamlEntry(key, v value.Value, indent int) string {
	const width = 80
	var text strings.Builder
	for line := range strings.Lines(saltyaml.Dump(value.MapOf(key, v), saltyaml.DumpOptions{SortKeys: true, Width: width - indent})) {
		if line != "\n" {
			text.WriteString(strings.Repeat(" ", indent))
		}
		text.WriteString(words.Clean(line))
	}
	return text.String()
}
