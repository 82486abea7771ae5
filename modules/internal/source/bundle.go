package source

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// Bundle is small text files of the file roots that travel inside a script. So they
// belong to whichever user runs it, and last only as long as it does.
type Bundle struct{ commands string }

// Add adds a salt:// file. It returns the text, and an sh word for the file's path on the
// host, where files lie to each other as they do in the roots.
func (b *Bundle) Add(ctx context.Context, c *modules.Call, url string) (text, word string, err error) {
	s, err := openInRoots(c, url, false)
	if err != nil {
		return "", "", err
	}
	data, err := s.Read(ctx, c)
	if text = string(data); err != nil {
		return "", "", err
	} else if strings.Contains(text, "\x00") {
		return "", "", fmt.Errorf("%s is not a text file", url)
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(url, "salt://"), "?")
	name = path.Clean("/" + name)
	word = `"$bundle"` + shell.Quote(name)
	b.commands += fmt.Sprintf(`(umask 077; mkdir -p "$bundle"%s && printf %%s %s >%s) || exit`+"\n", shell.Quote(path.Dir(name)), shell.Quote(text), word)
	return text, word, nil
}

// Script returns sh that writes the files, and takes over the EXIT trap to remove them.
func (b *Bundle) Script() string {
	if b.commands == "" {
		return ""
	}
	return `bundle=$(mktemp -d) || exit
trap 'rm -rf "$bundle"' EXIT; trap 'exit 1' HUP INT TERM
` + b.commands
}
