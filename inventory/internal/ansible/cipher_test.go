package ansible

import (
	"encoding/hex"
	"strings"
	"testing"
)

func FuzzEnvelope(f *testing.F) {
	f.Add("$ANSIBLE_VAULT;1.2;AES256;prod\n" + hex.EncodeToString([]byte("00\n00\n"+strings.Repeat("00", 16))))
	f.Add("$ANSIBLE_VAULT;1.1\n0a0a")
	f.Fuzz(func(t *testing.T, text string) {
		if sealed, err := parseEnvelope(text); err == nil {
			if plain, err := sealed.decrypt("a password"); err == nil {
				t.Errorf("ciphertext without a true MAC gave %q", plain)
			}
		}
	})
}
