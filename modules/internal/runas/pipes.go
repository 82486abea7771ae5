package runas

import (
	"fmt"
	"regexp"
)

var outputPath = regexp.MustCompile(`/dev/std(out|err)|/(dev|proc/self)/fd/[12]\b`)

// ReopensOutput reports whether a script names its own output by a path, as in
// ">/dev/stderr". A job's output goes to files, and opening one anew would empty
// it. Such a script needs [Options.Piped], which costs three processes.
func ReopensOutput(script string) bool { return outputPath.MatchString(script) }

// throughPipes copies a script's output with cat. Descriptor 6 carries the status,
// and closes when both copies end.
const throughPipes = `{ { { { (%s
) 4>&- 5>&- 6>&-; echo $? >&6; } 2>&1 >&5; } | { cat <&9 >&2 & } 9<&0; } 5>&1 | { cat <&9 >&4 & } 9<&0; }`

func (o Options) piped(text string) string {
	if !o.Piped || o.Discard || o.Background {
		return text
	}
	text = ":; " + text // which may be only a comment
	if o.MergeStderr {
		text = "exec 2>&1; " + text
	}
	return "exec 4>&1; { " + fmt.Sprintf(throughPipes, text) + " 6>&1; } | " + awaitPipesScript.String()
}
