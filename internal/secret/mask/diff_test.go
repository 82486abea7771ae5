package mask

import (
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestLinesThatASecretReplacesAreHidden(t *testing.T) {
	const head = "--- \n+++ \n@@ -1 +1 @@\n"
	m := hiding("new-secret", "first-key-line\nsecond-key-line")
	for diff, want := range map[string]string{
		head + "-pw=old\n+pw=new-secret\n":                                 head + "-**********\n+pw=**********\n",
		head + "-port=1\n-pw=old\n+port=2\n+pw=new-secret\n":               head + "-port=1\n-**********\n+port=2\n+pw=**********\n",
		head + "-pw=old\n-a=1\n same\n+pw=new-secret\n":                    head + "-**********\n-a=1\n same\n+pw=**********\n",
		head + "-pw=o+ld+pw=new-secret\n":                                  head + "-**********+pw=**********\n",
		head + "-old\n\\ No newline at end of file\n+new-secret\n":         head + "-**********\n\\ No newline at end of file\n+**********\n",
		head + "--- old\n-older\n+first-key-line\n+second-key-line\n":      head + "-**********\n-**********\n+**********\n+**********\n",
		head + "-a\n+b\n same\n+new-secret\n":                              head + "-a\n+b\n same\n+**********\n",
		head + "-user a old\n+user b none\n+user a new-secret\n":           head + "-**********\n+user b none\n+user a **********\n",
		"- a=1\n+ a=2\n- pw=old\n+ pw=new-secret\n- <EOF>\n+ new-secret\n": "- a=1\n+ a=2\n-**********\n+ pw=**********\n- <EOF>\n+ **********\n",
		head + " first-key-line\n-gone\n plain\n-a\n":                      head + " **********\n-**********\n plain\n-a\n",
		head + "-gone\n second-key-line\n":                                 head + "-**********\n **********\n",
		"-no diff\n+new-secret\n":                                          "-no diff\n+**********\n",
	} {
		if got := m.Apply(value.Str(m.HideReplaced(diff))); got != want {
			t.Errorf("%q:\ngot  %q\nwant %q", diff, got, want)
		}
	}
}

func TestAnOldValueThatASecretReplacesIsHidden(t *testing.T) {
	pair := func(old, now value.Value) *value.Map { return value.MapOf("old", old, "new", now) }
	changes := value.MapOf("pw", pair("was", value.NewList("new-secret")), "port", pair(1, 2), "added", pair(nil, "new-secret"))
	before := value.Repr(changes)
	got := value.Repr(hiding("new-secret").HideReplaced(value.NewList(changes)))
	want := "[{'pw': {'old': '**********', 'new': ['new-secret']}, 'port': {'old': 1, 'new': 2}, 'added': {'old': None, 'new': 'new-secret'}}]"
	if got != want || value.Repr(changes) != before {
		t.Errorf("got %s, and the input is now %s", got, value.Repr(changes))
	}
}
