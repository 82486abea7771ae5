package secret

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/value"
)

func TestDeriveHidesOnlyWhatWasMadeOfASecret(t *testing.T) {
	const secret = "it's HUSH"
	data := value.MapOf("user", "deploy", "password", secret, "port", 5432)
	for _, c := range []struct {
		output, input value.Value
		text, want    string
	}{
		{"password: 'it''s HUSH'\nport: 5432\nuser: deploy", data, "", "password: #\nport: 5432\nuser: deploy"},
		{`{"password": "it\u0027s HUSH", "user": "deploy"}`, data, "", `{"password": # "user": "deploy"}`},
		{"aXQncyBIVVNI+/a=", secret, "Basic aXQncyBIVVNI+/a=", "Basic #"},
		{"PASSWORD: IT'S HUSH", "password: " + secret, "", "PASSWORD: #"},
		{value.NewList("it's", "HUSH"), secret, "HUSH HUSHED", "# HUSHED"},
		{"deploy", data, "", "deploy"},
		{"DEPLOY", "deploy", "", "DEPLOY"},
		{9, secret, "9", "9"},
		{true, secret, "True", "True"},
	} {
		s := NewScope(nil)
		s.HideSecrets(secret)
		s.Child().Derive(c.output, c.input)
		if c.text == "" {
			c.text = value.Str(c.output)
		}
		if got := strings.ReplaceAll(s.Mask(c.text), mask.Hidden, "#"); got != c.want {
			t.Errorf("%q is shown as %q, want %q", c.text, got, c.want)
		}
	}
}

func TestShortDecryptedValuesLeaveResultsWhole(t *testing.T) {
	s := NewScope(nil)
	s.HideDecrypted(value.MapOf("port", 22, "on", true, "n", 0, "key", "pid"))
	s.DeriveAnswer("nginx", "which nginx || true")
	changes := value.MapOf("pid", 22, "retcode", 0, "stdout", "22 2222 true nginx port", "stderr", "")
	e, _ := result.Event{State: &result.State{Verdict: result.True, Changes: changes}}.Masked(s.Mask)
	const want = "{'pid': 22, 'retcode': 0, 'stdout': '# 2222 # nginx port', 'stderr': ''}"
	if got := strings.ReplaceAll(value.Repr(e.State.Changes), mask.Hidden, "#"); got != want || e.State.Verdict != result.True {
		t.Errorf("got %s, want %s", got, want)
	}
}

// BenchmarkOnePrefix hides pillar whose values all start alike, and masks a return that holds it all.
func BenchmarkOnePrefix(b *testing.B) {
	for _, count := range []int{5_000, 50_000} {
		pillar := value.NewMap()
		for i := range count {
			pillar.Set(fmt.Sprint("key", i), fmt.Sprintf("https://example.com/%d/x", i))
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				s := NewScope(nil)
				s.HidePillar(pillar)
				if !s.HidesIn(result.Event{Return: &result.Return{Data: pillar}}) {
					b.Fatal("nothing is hidden")
				}
			}
		})
	}
}
