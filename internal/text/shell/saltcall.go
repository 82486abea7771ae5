package shell

import (
	"regexp"
	"strings"
)

var saltCall = regexp.MustCompile("(?m)(?:^|[;&|(`{!]|\\b(?:sudo|exec|then|do|else|if|while|until|nohup|env|timeout|nice|flock|at)\\b[^;&|\n]*?\\s|-c\\s+['\"])\\s*(?:\\w+=\\S*\\s+)*(?:/[\\w/.-]*/)?salt-call(?:\\s|$)")

// CallsSalt reports whether a command line seems to run salt-call.
func CallsSalt(command string) bool {
	return strings.Contains(command, "salt-call") && saltCall.MatchString(command)
}
