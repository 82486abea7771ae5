package sls

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/diag"
	"github.com/sshplan/sshplan/internal/value"
)

// pipeline is what a file's first line asks for, such as "#!jinja|yaml".
type pipeline struct {
	jinja, json, python bool
	gpg                 gpgStage
}

// gpgStage says where the renderer gpg stands. Jobs store it.
type gpgStage string

const (
	noGPG       gpgStage = ""
	gpgOnText   gpgStage = "text"   // before yaml or json
	gpgOnValues gpgStage = "values" // after it
)

var (
	oldRendererNames = strings.NewReplacer("yaml_jinja", "jinja|yaml", "json_jinja", "jinja|json")
	// gpgArguments are allowed, and as in Salt have no effect.
	gpgArguments  = regexp.MustCompile(`^gpg\s.*`)
	validPipeline = regexp.MustCompile(`^(jinja\|)?(gpg\|(yaml|json)|(yaml|json)(\|gpg)?)$`)
)

// renderersOf returns those that a text's first line names, or nil.
func renderersOf(text string) []string {
	line, _, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(line, "#!") || strings.HasPrefix(line, "#!/") {
		return nil
	}
	stages := strings.Split(oldRendererNames.Replace(line[2:]), "|")
	for i := range stages {
		stages[i] = gpgArguments.ReplaceAllString(strings.TrimSpace(stages[i]), "gpg")
	}
	return stages
}

func pipelineOf(f *file, text string) (pipeline, error) {
	stages := renderersOf(text)
	if stages == nil {
		return pipeline{jinja: true}, nil
	}
	if slices.Equal(stages, []string{"py"}) {
		return pipeline{python: true, json: true}, nil
	}
	if named := strings.Join(stages, "|"); !validPipeline.MatchString(named) {
		for _, stage := range stages {
			if !slices.Contains([]string{"jinja", "yaml", "json", "gpg"}, stage) {
				named = stage
				break
			}
		}
		fault := diag.Errorf(value.Origin{File: f.shown, Line: 1}, "the renderer %q is not supported; there are py on its own, and jinja|yaml, jinja|json, yaml and json, with gpg just before or after yaml or json", named)
		fault.Code, fault.Name = diag.NoSuchRenderer, named
		return pipeline{}, fault
	}
	p := pipeline{jinja: stages[0] == "jinja", json: slices.Contains(stages, "json")}
	if stages[len(stages)-1] == "gpg" {
		p.gpg = gpgOnValues
	} else if slices.Contains(stages, "gpg") {
		p.gpg = gpgOnText
	}
	return p, nil
}
