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

func TestKnownHostKeyBesideItsFingerprint(t *testing.T) {
	const key = "AAAAC3NzaC1lZDI1NTE5AAAAIH9Mg3w+pXR0membcfPzul2qVZxziAERNAzG23dOnM3C"
	for fingerprint, agrees := range map[string]bool{
		"SHA256:H91WyA9uSumnqOg51JOQovJ1SB9k9xoG+NWkOOBi95k": true,
		"f9:6e:d0:f5:8a:3f:3e:ef:82:90:d2:17:3a:5e:10:ad":    true,
		"SHA256:other": false,
		"aa:bb":        false,
	} {
		a := knownPresentArgs{knownNameArgs: knownNameArgs{Name: "git.example"}, trustArgs: trustArgs{fingerprint, key}, Enc: "ssh-ed25519"}
		a.HashType = "md5"
		if err := a.Validate(); (err == nil) != agrees {
			t.Errorf("with the fingerprint %s, the error is %v", fingerprint, err)
		}
	}
}
