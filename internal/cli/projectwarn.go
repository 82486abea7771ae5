package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/localpath"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/text/shell"
)

// misnamedProjectFiles are what people and their editors call it. They are not read, as one may be meant only for --project.
var misnamedProjectFiles = []string{"Planfile.yaml", "Planfile.yml", "Planfile.txt", "PlanFile", "planfile", "planfile.yaml", "planfile.yml", ".planfile"}

// warnOfMisnamedProjectFile looks where the search for the project file looked in vain. found is its result.
func warnOfMisnamedProjectFile(stderr io.Writer, named, plan, found string) {
	if named != "" || os.Getenv("PLAN_PROJECT") != "" {
		return
	}
	for _, start := range searchStarts(plan) {
		dir, _ := filepath.Abs(start) // the search has reported a folder that is gone
		for below := ""; dir != below; dir, below = filepath.Dir(dir), dir {
			if filepath.Join(dir, projectFileName) == found {
				return
			}
			if i := slices.IndexFunc(misnamedProjectFiles, func(name string) bool { return localpath.IsFile(filepath.Join(dir, name)) }); i >= 0 {
				warnOfProjectFile(stderr, "%s is not read, as the project file is named %s; rename it, or pass --project", filepath.Join(dir, misnamedProjectFiles[i]), projectFileName)
				return
			}
		}
	}
}

// warnOfVariables points out a $NAME that came along when a flag was moved from a script to the project file.
func warnOfVariables(stderr io.Writer, path, flag string, setting reflect.Value) {
	texts, _ := setting.Interface().([]string)
	if setting.Kind() == reflect.String {
		texts = []string{setting.String()}
	}
	for _, text := range texts {
		// Pillar is data, and a command may start a shell of its own.
		variable := shell.FindVariable(strings.ReplaceAll(text, filepath.Dir(path), ""))
		if variable != "" && flag != "pillar" && !strings.Contains(text, " -c ") {
			warnOfProjectFile(stderr, "%s: %s: %s is taken literally; pass --%[2]s on the command line, where the shell expands it", path, flag, variable)
		}
	}
}

func warnOfProjectFile(stderr io.Writer, format string, args ...any) {
	fmt.Fprintln(stderr, words.Line("warning: "+fmt.Sprintf(format, args...)))
}
