package pkgrepo

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// ppa returns "OWNER/NAME" if the repository is a PPA. As in Salt, the argument counts only on Ubuntu.
func (a repoArgs) ppa(s sources) string {
	if ppa, named := strings.CutPrefix(a.Name, "ppa:"); named && s.manager == platform.Apt {
		return ppa
	}
	if s.ubuntu {
		return strings.TrimPrefix(a.PPA, "ppa:")
	}
	return ""
}

func (s sources) usesPPA(ppa string) bool {
	isIt := regexp.MustCompile(`^https?://ppa\.launchpad(content)?\.net/` + regexp.QuoteMeta(ppa) + "(/|$)").MatchString
	for l := range s.listed() {
		if !l.disabled && isIt(l.uri) {
			return true
		}
	}
	_, found := s.stanzaFiles().find(func(s *stanza) bool { return s.enabled() && slices.ContainsFunc(s.words("URIs"), isIt) })
	return found != nil
}

// setPPA leaves the work to Ubuntu's own tool, which asks Launchpad for the key.
func (s sources) setPPA(ppa string, wanted bool) (edit, error) {
	if s.usesPPA(ppa) == wanted {
		return edit{}, nil
	}
	if s.lacksPPATool {
		return edit{}, decide.NotReady(errors.New("A PPA needs add-apt-repository, of the package software-properties-common"))
	}
	words := []string{"add-apt-repository", "--yes"}
	if !wanted {
		words = append(words, "--remove")
	}
	script := shell.Join(append(words, "ppa:"+ppa)...)
	return edit{changes: value.MapOf("repo", "ppa:"+ppa), script: script, lasting: "what add-apt-repository does for ppa:" + ppa}, nil
}
