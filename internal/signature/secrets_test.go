package signature

import (
	"reflect"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestSecrets(t *testing.T) {
	type args struct {
		Name string      `salt:"name"`
		Key  string      `salt:"key,secret,alias=k"`
		Env  value.Value `salt:"env,credentials"`
	}
	s := New(reflect.TypeFor[args](), "f", nil, "", []string{"password"})
	for _, test := range []struct {
		name string
		arg  value.Value
		want string
	}{
		{"k", 1234, "['1234']"},
		{"key", "!", "[]"},
		{"password", "ignored", "['ignored']"},
		{"env", value.MapOf("PGPASSWORD", "a", "PASSWORD_FILE", "/b", "BYPASS", "c", "X-Api-Key", "d"), "['a', 'd']"},
		{"env", value.NewList("Authorization: Bearer e", "Accept: f", value.MapOf("GH_TOKEN", "g")), "['Bearer e', 'e', 'g']"},
		{"env", value.MapOf("db/root", value.MapOf("type", "password", "value", "h"), "db/name", value.MapOf("type", "string", "value", "i")), "['h']"},
		{"env", "user=j,password=k,ro", "['k']"},
		{"name", "deb https://u:p%40ssword@h/a@b main", "['p%40ssword', 'p@ssword']"},
		{"name", "postgres://app:app@db redis://:pw@db", "['app:app', ':pw']"},
		{"name", "https://0123456789abcdef@h/?a=1&private_token=abcdef", "['0123456789abcdef', 'abcdef']"},
		{"name", "https://u:$TOKEN@h ssh://git@h:22/a https://h:8080/a@b https://ann@h", "[]"},
	} {
		if got := value.Repr(value.NewList(Secrets(s, nil, value.MapOf(test.name, test.arg))...)); got != test.want {
			t.Errorf("%s: got %s, want %s", value.Repr(test.arg), got, test.want)
		}
	}
	if got := Secrets(s, value.NewList("a", "b"), nil); len(got) != 1 || got[0] != "b" {
		t.Errorf("by position: %v", got)
	}
}
