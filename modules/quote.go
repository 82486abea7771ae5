package modules

import "github.com/sshplan/sshplan/internal/text/shell"

// Quote returns each text as one word of sh, with spaces between them. A shell
// cannot hold a NUL byte, so such data belongs in an action's Stdin.
func Quote(words ...string) string { return shell.Join(words...) }
