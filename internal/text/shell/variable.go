package shell

import "regexp"

var variable = regexp.MustCompile(`\$(\{\w[^}]*\}|\([^)]+\)|[A-Za-z_]\w*)`)

// FindVariable returns the first $NAME, ${NAME} or $(COMMAND) in text, or "". It serves to warn where no shell will expand it.
func FindVariable(text string) string { return variable.FindString(text) }
