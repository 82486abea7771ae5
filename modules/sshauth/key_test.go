package sshauth

import (
	"strings"
	"testing"
)

// Whatever the file and the arguments, a key that is accepted takes one line, settles, and can be removed without a trace.
func FuzzWithKey(f *testing.F) {
	f.Add("ssh-rsa BBBB x\n# AAAA\n", "a comment", `command="a \" b",no-pty`)
	f.Add("no-pty ssh-rsa AAAA\nssh-rsa AAAA other", "ssh-rsa CCCC", "")
	f.Add("", "a\nssh-rsa CCCC", `from="`)
	f.Fuzz(func(t *testing.T, text, comment, option string) {
		k, err := lineArgs{Comment: comment, Options: []string{option}}.complete(key{blob: "AAAA"})
		if err != nil {
			return
		}
		once, _ := withKey(text, k)
		if twice, did := withKey(once, k); did != unchanged || twice != once || strings.Contains(k.String(), "\n") {
			t.Fatalf("%q does not settle in %q", k, once)
		}
		before, _ := withoutKey(text, k.blob)
		if after, removed := withoutKey(once, k.blob); !removed || strings.TrimSuffix(after, "\n") != strings.TrimSuffix(before, "\n") {
			t.Fatalf("the other lines changed from %q to %q", before, after)
		}
	})
}
