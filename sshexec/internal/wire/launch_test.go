package wire

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The program is printf, which shows the arguments that su would get.
func TestBecomeFlagsStayText(t *testing.T) {
	piece := rapid.SampledFrom([]string{"'", `"`, `\`, " ", "\n", "$HOME", "$(exit)", "`exit`", ";", "*", "~", "-", "=", "é"})
	word := rapid.Map(rapid.SliceOf(piece), func(pieces []string) string { return strings.Join(pieces, "") })
	for seed := range 30 {
		l := Launch{Tag: "tag", Become: Su, Exe: []string{"printf", `%s\0`}, Flags: rapid.SliceOf(word).Example(seed), User: "a b$"}
		printed, err := exec.Command("/bin/sh", "-c", l.Command()).Output()
		got, want := strings.Split(string(printed), "\x00"), slices.Concat(l.Flags, []string{l.User, "-c"})
		if err != nil || len(got) != len(want)+2 || !slices.Equal(got[:len(want)], want) {
			t.Errorf("%s: got %q (%v), want %q and a command", l.Command(), got, err, want)
		}
	}
}

func TestThePasswordDecidesOnSudosFlags(t *testing.T) {
	l := Launch{Tag: "tag", Become: Sudo, Flags: []string{"-H", "-nSE", "--non-interactive", "-g", "nogroup"}, User: "app"}
	for password, want := range map[string]string{
		"":  "exec sudo -H -n -E -g nogroup -u app /bin/sh ",
		"x": "exec sudo -H -S -p password-tag -E -g nogroup -u app /bin/sh ",
	} {
		if l.Password = password; !strings.HasPrefix(l.Command(), want) {
			t.Errorf("got %s, want %s...", l.Command(), want)
		}
	}
}
