package inventory

import (
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
)

var (
	// wildcard passes over the brackets around an IPv6 address.
	wildcard = regexp.MustCompile(`[*?{]|.\[|\[[^:]*$`)
	// Any character may stand in a password, so only a whole one in capitals is taken for a variable.
	variableAsPassword = regexp.MustCompile(`^\$([A-Z][A-Z_]{2,}\d?|\{[A-Z]\w*\})$`)
)

// A wording is what sort of text a setting of a login holds.
type wording int

const (
	otherWording wording = iota
	addressWording
	wordWording
	passwordWording
)

var rosterWordings = map[string]wording{
	"host": addressWording, "user": wordWording, "sudo_user": wordWording, "priv": wordWording,
	"passwd": passwordWording, "priv_passwd": passwordWording, "sudo_password": passwordWording,
}

// How each kind of source reads an environment variable.
const (
	rosterEnvironment  = "write {{ salt['environ.get']('NAME') }}"
	ansibleEnvironment = "write {{ lookup('env', 'NAME') }}"
	noEnvironment      = "write the value itself"
)

// warnIfLiteral points out what a shell would have expanded. instead says what the source has for a variable.
func (l *loader) warnIfLiteral(s setting, kind wording, instead string) {
	if list, isList := s.value.(*value.List); isList {
		for _, item := range list.Items {
			l.warnIfLiteral(setting{name: s.name, value: item, at: s.at}, kind, instead)
		}
	}
	text, _ := s.value.(string)
	if kind == otherWording || !strings.ContainsAny(text, "$*?{[") || l.secrets[text] {
		return
	}
	switch variable := shell.FindVariable(text); {
	case kind == passwordWording:
		if variableAsPassword.MatchString(text) {
			l.warn(s.errorf("looks like a $VARIABLE, but is taken literally; %s", instead).Error())
		}
	case variable != "":
		l.warn(s.errorf("has %s, which is taken literally; %s", variable, instead).Error())
	case kind == addressWording && wildcard.MatchString(text):
		l.warn(s.errorf("is %q, which is taken literally, not as a pattern; list each host, or write a range such as web[1:3]", text).Error())
	case kind == wordWording && strings.ContainsAny(text, "*?"):
		l.warn(s.errorf("is %q, which is taken literally, not as a pattern", text).Error())
	}
}
