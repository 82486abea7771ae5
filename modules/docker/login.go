package docker

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

const registriesKey = "docker-registries"

type loginArgs struct {
	Registries []modules.Value `salt:",args" help:"The registries. The default is all. hub is Docker's own."`
}

// registries returns the logins that pillar has, by registry.
func registries(ctx context.Context, c *modules.Call) (*modules.Map, error) {
	pillar, err := c.Facts.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	all := modules.MapOf()
	for key, v := range pillar.All() {
		if !strings.HasSuffix("-"+value.Str(key), "-"+registriesKey) {
			continue
		}
		logins, isMap := v.(*modules.Map)
		if !isMap {
			return nil, fmt.Errorf("The pillar key %v must hold a map of registries", key)
		}
		value.Update(all, logins)
	}
	return all, nil
}

// loginScript gives the password on standard input, where Salt puts it in an argument.
func loginScript(registry string, login modules.Value) (string, error) {
	user, _ := value.Traverse(login, "username", ":")
	password, _ := value.Traverse(login, "password", ":")
	if user == nil || password == nil {
		return "", fmt.Errorf("The pillar key %s has no username and password for the registry %s", registriesKey, registry)
	}
	if strings.EqualFold(registry, "hub") {
		registry = "docker.io"
	}
	return shell.Printf([]byte(value.Str(password))) + " | " + command("login", "--username="+value.Str(user), "--password-stdin", "--", registry), nil
}

func login(ctx context.Context, e engine, a loginArgs) (modules.Value, error) {
	all, err := registries(ctx, e.call)
	if err != nil {
		return nil, err
	}
	if len(a.Registries) == 0 {
		a.Registries = all.Keys()
	}
	results := modules.MapOf()
	for _, registry := range a.Registries {
		found, _ := all.Get(registry)
		script, err := loginScript(value.Str(registry), found)
		if err == nil {
			_, err = e.run(ctx, "Failed to log in to "+value.Str(registry), script)
		}
		if err != nil {
			return nil, err
		}
		results.Set(registry, true)
	}
	return modules.MapOf("retcode", 0, "Errors", value.NewList(), "Results", results), nil
}
