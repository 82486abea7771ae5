package sshauth

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/sshplan/sshplan/modules/internal/decide"
)

// key is a line of an authorized_keys file.
type key struct {
	options, enc, blob, comment string
}

var (
	keyType = regexp.MustCompile(`^(sk-)?(ssh|ecdsa|rsa)-[\w@.-]+$`)
	// An option's value may hold spaces and commas between double quotes.
	optionField = regexp.MustCompile(`^(?:[^\s"]|"(?:\\"|[^"])*")+`)
	oneOption   = regexp.MustCompile(`(?:[^,"]|"(?:\\"|[^"])*")+`)

	errInvalidKey = errors.New("Invalid public ssh key, most likely has spaces or invalid syntax")
)

// parseLine reads "[options] type key [comment]". Unlike ssh.ParseAuthorizedKey,
// it takes keys of any type, so that every key in a file can be removed.
func parseLine(line string) (k key, ok bool) {
	line = strings.TrimSpace(line)
	fields := strings.Fields(line)
	if len(fields) > 0 && !keyType.MatchString(fields[0]) {
		k.options = optionField.FindString(line)
		fields = strings.Fields(line[len(k.options):])
	}
	if strings.HasPrefix(line, "#") || len(fields) < 2 || !keyType.MatchString(fields[0]) {
		return key{}, false
	}
	k.enc, k.blob, k.comment = fields[0], fields[1], strings.Join(fields[2:], " ")
	return k, true
}

func parseFile(text string) []key {
	var keys []key
	for line := range strings.Lines(text) {
		if k, ok := parseLine(line); ok {
			keys = append(keys, k)
		}
	}
	return keys
}

func (k key) String() string {
	return strings.TrimSpace(strings.Join([]string{k.options, k.enc, k.blob, k.comment}, " "))
}

// lineArgs are the parts of a line that a key may come without.
type lineArgs struct {
	Enc     string   `salt:"enc" help:"The key's type, such as ssh-ed25519. The default is the type that the key itself names, or else ssh-rsa."`
	Comment string   `salt:"comment" help:"The comment after the key."`
	Options []string `salt:"options" help:"Options such as no-pty or from=\"10.0.0.1\"."`
}

var shortTypes = map[string]string{
	"r": "ssh-rsa", "rsa": "ssh-rsa", "d": "ssh-dss", "dsa": "ssh-dss", "dss": "ssh-dss",
	"e": "ecdsa-sha2-nistp256", "ecdsa": "ecdsa-sha2-nistp256", "ed25519": "ssh-ed25519",
}

// identify reads a whole line, or a bare key with an optional comment.
func identify(text string) (key, error) {
	if strings.Contains(strings.TrimSpace(text), "\n") {
		return key{}, fmt.Errorf("%w: give one key on one line, or use source", errInvalidKey)
	}
	if k, whole := parseLine(text); whole {
		return k, nil
	}
	fields := strings.Fields(text)
	if len(fields) == 0 {
		return key{}, errInvalidKey
	}
	return key{blob: fields[0], comment: strings.Join(fields[1:], " ")}, nil
}

// complete gives a key the parts that it lacks, and makes sure that sshd will read it as it is meant.
func (a lineArgs) complete(k key) (key, error) {
	raw, err := base64.StdEncoding.DecodeString(k.blob)
	if err != nil {
		return k, errInvalidKey
	}
	if err := decide.OneLine("the key's comment or options", k.String()+strings.TrimSpace(a.Comment)+strings.Join(a.Options, ","), ""); err != nil {
		return k, err
	}
	k.options = cmp.Or(k.options, strings.Join(slices.DeleteFunc(slices.Clone(a.Options), func(option string) bool { return option == "" }), ","))
	k.comment = cmp.Or(k.comment, strings.Join(strings.Fields(a.Comment), " "))
	if k.enc = cmp.Or(k.enc, shortTypes[a.Enc], a.Enc, namedType(raw), "ssh-rsa"); !keyType.MatchString(k.enc) {
		return k, fmt.Errorf("Incorrect encryption key type '%s'.", k.enc)
	}
	if again, _ := parseLine(k.String()); again != k {
		return k, fmt.Errorf("Invalid options %.80q: spaces must be inside double quotes, which must be closed", k.options)
	}
	return k, nil
}

// namedType returns the type that a key starts with, or "".
func namedType(raw []byte) string {
	var wire struct {
		Type string
		Rest []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(raw, &wire) != nil || !keyType.MatchString(wire.Type) {
		return ""
	}
	return wire.Type
}

// effect is what setting a key did. Of several, the greatest counts.
type effect int

const (
	unchanged effect = iota
	added
	updated
)

// withKey returns a file's text with a key. All other lines stay as they are.
func withKey(text string, wanted key) (string, effect) {
	var edited strings.Builder
	found, result := false, unchanged
	for line := range strings.Lines(text) {
		k, _ := parseLine(line)
		if k.blob == wanted.blob && k != wanted {
			line, result = wanted.String()+"\n", updated
			if found {
				line = ""
			}
		}
		found = found || k.blob == wanted.blob
		edited.WriteString(line)
	}
	if found {
		return edited.String(), result
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + wanted.String() + "\n", added
}

// withoutKey returns a file's text without any line of a key.
func withoutKey(text, blob string) (edited string, removed bool) {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
		k, ok := parseLine(line)
		return ok && k.blob == blob
	})
	edited = strings.Join(lines, "")
	return edited, edited != text
}
