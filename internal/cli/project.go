package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
)

// projectCommands read the project file. Those that are false take only its
// flags for output, because a job keeps the hosts and files that it began with.
var projectCommands = map[string]bool{
	"run": true, "apply": true, "exec": true, "check": true, "hosts": true,
	"cp": true, "render": true,
	"lock": true, "unlock": true, "locks": true, "patches": true, "resume": false, "undo": false, "jobs": false,
}

// settings are decoded values by their flags' names.
type settings map[string]reflect.Value

// useProjectFile gives the file's values to the flags that the command line leaves open, and says which.
func useProjectFile(parsed *kong.Context, line *commandLine, stderr io.Writer) error {
	command := parsed.Selected()
	if _, reads := projectCommands[command.Name]; !reads {
		return nil
	}
	path, err := findProjectFile(line.Project, line.firstFile(command.Name))
	if err == nil {
		warnOfMisnamedProjectFile(stderr, line.Project, line.firstFile(command.Name), path)
	}
	if path == "" {
		return err
	}
	// The file may have a section for any command.
	whole, err := newParser(new(commandLine), nil)
	if err != nil {
		return err
	}
	values, err := readProjectFile(path, whole.Model.Node, command.Name)
	if err != nil {
		return err
	}
	var used []string
	for _, flag := range parsed.Flags() {
		setting, isSet := values[flag.Name]
		given := slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag == flag })
		switch {
		case !isSet || !takesFromProject(command.Name, flag):
			continue
		case flag.Tag.Get("project") == "adds":
			setting = reflect.AppendSlice(setting, flag.Target)
		case given:
			continue
		}
		warnOfVariables(stderr, path, flag.Name, values[flag.Name])
		flag.Target.Set(setting)
		used = append(used, "--"+flag.Name)
	}
	if len(used) > 0 {
		fmt.Fprintln(stderr, words.Line("From "+path+": "+strings.Join(used, " ")))
	}
	return nil
}

func takesFromProject(command string, flag *kong.Flag) bool {
	return flag.Tag.Has("project") && (projectCommands[command] || flag.Tag.Group == "Output")
}

// firstFile is the argument that may name a plan or a state file.
func (line *commandLine) firstFile(command string) string {
	switch command {
	case "run":
		return line.Run.Plan
	case "render":
		return line.Render.File
	case "check":
		return append(line.Check.Files, "")[0]
	case "apply":
		if at := (engine.Request{Command: engine.CommandApply, Words: line.Apply.Words}).SLSWord(); at >= 0 {
			first, _, _ := strings.Cut(line.Apply.Words[at], ",")
			return first
		}
	}
	return ""
}

// readProjectFile returns a command's settings, or else every fault of the whole file.
func readProjectFile(path string, app *kong.Node, command string) (settings, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the project file: %w", err)
	}
	document, err := saltyaml.Load(text, saltyaml.Options{File: path})
	if err != nil {
		return nil, err
	}
	top, isMap := document.(*value.Map)
	if !isMap && document != nil {
		return nil, fmt.Errorf("%s:1: a project file is a map of flags, as in 'batch: 10%%'", path)
	}
	r := projectReader{app: app, dir: filepath.Dir(path), sections: map[string]settings{}}
	values := r.read(top, "")
	if command == "check" {
		maps.Copy(values, r.rolloutOfRun())
	}
	maps.Copy(values, r.sections[command])
	return values, errors.Join(r.faults...)
}

type projectReader struct {
	app      *kong.Node
	dir      string
	sections map[string]settings
	faults   []error
}

// read reads the section of a command or, for "", the whole file.
func (r *projectReader) read(section *value.Map, command string) settings {
	values := settings{}
	flags, known := r.keysOf(command)
	for key, v := range section.All() {
		name := strings.ReplaceAll(value.Str(key), "_", "-")
		inner, isMap := v.(*value.Map)
		var err error
		switch flag := flags[name]; {
		case flag == nil && !slices.Contains(known, name):
			err = fmt.Errorf("%s has no flag '%s'%s", strings.TrimSpace("plan "+command), value.Str(key), suggest.OptionHint(name, known))
		case flag == nil && !isMap && v != nil:
			err = fmt.Errorf("'%s' takes a map of that command's flags", name)
		case flag == nil:
			r.sections[name] = r.read(inner, name)
		case !slices.Contains(known, name):
			err = fmt.Errorf("a project file may not set '%s'; pass --%[1]s on the command line", name)
		case values[name].IsValid():
			err = fmt.Errorf("'%s' is set twice", name)
		default:
			if values[name], err = r.decode(flag, v, section.Origin(key)); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
		if err != nil {
			r.faults = append(r.faults, diag.Errorf(section.KeyOrigin(key), "%v", err))
		}
	}
	return values
}

// keysOf returns the flags of a command, or of all, and the keys that its section may have.
func (r *projectReader) keysOf(command string) (flags map[string]*kong.Flag, allowed []string) {
	flags = map[string]*kong.Flag{}
	for _, node := range r.app.Children {
		if _, reads := projectCommands[node.Name]; !reads || (command != "" && command != node.Name) {
			continue
		}
		if command == "" {
			allowed = append(allowed, node.Name)
		}
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			if flags[flag.Name] == nil {
				flags[flag.Name] = flag
			}
			if takesFromProject(node.Name, flag) {
				allowed = append(allowed, flag.Name)
			}
		}
	}
	return flags, allowed
}

func (r *projectReader) decode(flag *kong.Flag, v value.Value, at value.Origin) (reflect.Value, error) {
	decoded := reflect.New(flag.Target.Type()).Elem()
	texts, err := flagTexts(flag, v, at)
	if err != nil {
		return decoded, err
	}
	for _, text := range texts {
		scanner := kong.Scan().PushTyped(r.anchor(flag, text), kong.FlagValueToken)
		if err := flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: scanner}, decoded); err != nil {
			return decoded, err
		}
		if err := checkSetting(flag.Name, text); err != nil {
			return decoded, err
		}
	}
	return decoded, nil
}

// flagTexts returns a setting as it would be typed: one text for each time that the flag is given.
func flagTexts(flag *kong.Flag, v value.Value, at value.Origin) ([]string, error) {
	_, isMap := v.(*value.Map)
	switch {
	case v == nil:
		return nil, errors.New("it has no value")
	case flag.Name == "pillar" && isMap:
		return []string{saltyaml.Dump(v, saltyaml.DumpOptions{})}, nil
	case flag.Name == "pillar":
		return nil, errors.New("expected a map")
	case flag.Name == "at-most":
		return project.LimitTexts(v, at)
	case flag.IsBool():
		on, err := signature.Bool(v)
		return []string{fmt.Sprint(on)}, err
	case flag.IsSlice():
		return signature.Strings(v, at)
	case flag.Name == "batch":
		ramp, err := signature.Strings(v, at)
		return []string{strings.Join(ramp, ",")}, err
	}
	text, err := signature.Text(v, at)
	return []string{text}, err
}

// checkSetting finds here, where the line is known, the faults that would otherwise be blamed on a flag.
func checkSetting(name, text string) error {
	switch {
	case text == "" || (name == "out" && text == githubFormat):
		return nil
	case name == "out":
		return output.Options{Format: text}.Validate()
	case name == "state-output":
		return output.Options{StateOutput: text}.Validate()
	case name == "ssh-command":
		_, err := project.AnchorSSHCommand(text, filepath.Clean)
		return err
	case name == "parallel" && strings.HasPrefix(text, "-"):
		return errors.New("it must be at least 1")
	}
	_, err := map[string]project.Options{
		"batch": {Batch: text}, "max-fail": {MaxFail: text}, "at-most": {AtMost: []string{text}}, "until": {Until: text},
		"versions-of": {VersionsOf: text}, "reason": {Reason: text}, "notify": {Notify: []string{text}},
	}[name].Policy()
	if fault, is := errors.AsType[*project.FlagError](err); is {
		return fault.Err
	}
	return err
}

// anchor makes a path relative to the file.
func (r *projectReader) anchor(flag *kong.Flag, text string) string {
	switch flag.Tag.Get("project") {
	case "root":
		return project.MapRoot(text, r.path)
	case "file":
		if text != "none" && text != "" {
			return r.path(text)
		}
	case "command":
		// checkSetting reports one that cannot be read.
		if anchored, err := project.AnchorSSHCommand(text, r.path); err == nil {
			return anchored
		}
	case "inventory":
		// It may also be 'vagrant', or a list of hosts.
		info, err := os.Stat(r.path(text))
		isWord := (text == "vagrant" && (err != nil || info.IsDir())) || (err != nil && strings.ContainsAny(text, ",@:"))
		if !isWord {
			return r.path(text)
		}
	}
	return text
}

func (r *projectReader) path(text string) string {
	if filepath.IsAbs(text) || text == "~" || strings.HasPrefix(text, "~/") {
		return text
	}
	return filepath.Join(r.dir, text)
}
