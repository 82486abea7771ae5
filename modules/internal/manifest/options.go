package manifest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/modules"
)

// Options are the user's options for tar. Only those are taken under which the list of members stays true.
type Options struct {
	Words []string
	Strip int
	Given bool
}

var (
	optionWord = regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
	quoted     = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	// The compression is told by the archive's first bytes.
	needless = regexp.MustCompile(`^--(verbose|extract|gzip|gunzip|bzip2|xz|zstd|auto-compress)$`)
	harmless = regexp.MustCompile(`^(-[mopk]+|--(exclude=.*|(no-)?(same-owner|same-permissions|anchored|wildcards|xattrs|acls|selinux|overwrite-dir)|` +
		`preserve-permissions|numeric-owner|touch|skip-old-files|keep-old-files|keep-newer-files|exclude-vcs|(owner|group|warning)=.*))$`)
)

// DecodeArg lets Options be an argument.
func (o *Options) DecodeArg(v modules.Value, at modules.Origin) error {
	text, err := signature.Text(v, at)
	if err != nil {
		return err
	}
	words := optionWord.FindAllString(text, -1)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if takesValue := word == "--strip" || word == "--strip-components" || word == "--exclude"; takesValue && i+1 < len(words) {
			i++
			word += "=" + words[i]
		}
		if err := o.add(quoted.ReplaceAllString(word, "$1$2"), i == 0); err != nil {
			return err
		}
	}
	o.Given = words != nil
	return nil
}

func (o *Options) add(word string, first bool) error {
	if letters := strings.TrimPrefix(word, "-"); (first || letters != word) && !strings.HasPrefix(letters, "-") {
		if word = "-" + strings.Map(dropping("xvfzjJa"), letters); word == "-" {
			return nil
		}
	}
	switch name, number, _ := strings.Cut(word, "="); {
	case needless.MatchString(word):
	case name == "--strip" || name == "--strip-components":
		n, err := strconv.ParseUint(number, 10, 8)
		if err != nil {
			return fmt.Errorf("%s needs a number", name)
		}
		o.Strip, o.Words = int(n), append(o.Words, "--strip-components="+number)
	case harmless.MatchString(word):
		o.Words = append(o.Words, word)
	default:
		return fmt.Errorf("the option %s is not supported", word)
	}
	return nil
}

func dropping(letters string) func(rune) rune {
	return func(r rune) rune {
		if strings.ContainsRune(letters, r) {
			return -1
		}
		return r
	}
}

// Filters returns the options that choose members.
func (o Options) Filters() []string {
	var filters []string
	for _, word := range o.Words {
		if strings.HasPrefix(word, "--exclude") || strings.HasSuffix(word, "anchored") || strings.HasSuffix(word, "wildcards") {
			filters = append(filters, word)
		}
	}
	return filters
}
