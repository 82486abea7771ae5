package fanout

import (
	"reflect"
	"testing"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

func TestSecretArgumentsStayOutOfEvents(t *testing.T) {
	type args struct {
		User   string     `salt:"user"`
		Key    string     `salt:"key,secret,alias=token"`
		Others *value.Map `salt:",kwargs"`
	}
	declared := signature.New(reflect.TypeFor[args](), "login.set", nil, "", nil)
	byPosition := publicArgs(declared, modules.Args{Positional: value.NewList("ann", "k3y")})
	byName := publicArgs(declared, modules.Args{Named: value.MapOf("user", "ann", "token", "k3y", "db_password", "k3y", "pillar", "k3y")})
	if got := value.Repr(byPosition) + value.Repr(byName); got != "['ann', '**********'][{'user': 'ann'}]" {
		t.Error(got)
	}
}
