// Package sdb looks up sdb:// addresses with Salt's driver env, in the controller's environment.
package sdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/decrypt"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds sdb.get.
func Register(r *modules.Registry) {
	r.SetTraits("sdb", modules.Traits{ReturnsSecrets: true})
	lookup.Add(r, modules.Function[getArgs]{Name: "sdb.get", Help: "Return a variable of the controller's environment as a secret, or None if it is not set."}, get)
}

type getArgs struct {
	URI    value.Value `salt:"uri,required" help:"sdb://PROFILE/VARIABLE. A profile has the driver env, unless pillar gives it another. Anything else is returned as it is."`
	Strict bool        `salt:"strict" help:"Fail for what is not such an address."`
}

// hider is the engine's modules.Facts.
type hider interface{ HideVariable(name, text string) }

var variableName = regexp.MustCompile(`^[\w.-]+$`)

func get(ctx context.Context, c *modules.Call, args getArgs) (value.Value, error) {
	uri, _ := args.URI.(string)
	address, isSDB := strings.CutPrefix(uri, "sdb://")
	profile, variable, _ := strings.Cut(address, "/")
	if !isSDB || variable == "" {
		if args.Strict {
			return nil, errors.New("an SDB address has the form sdb://PROFILE/VARIABLE")
		}
		return args.URI, nil
	}
	driver, declared, err := lookup.Pillar(ctx, c, profile+"/driver", "/")
	secrets, canHide := c.Facts.(hider)
	switch {
	case err != nil:
		return nil, err
	case declared && driver != "env":
		return nil, fmt.Errorf("%s: the driver %s is not supported, only env is; --secret-command serves other stores", uri, value.Str(driver))
	case !variableName.MatchString(variable):
		return nil, fmt.Errorf("%s names no environment variable, and only the driver env is supported; --secret-command serves other stores", uri)
	case !canHide:
		return nil, errors.New("secrets cannot be hidden here")
	}
	if text, set := os.LookupEnv(variable); set {
		secrets.HideVariable(variable, text)
		return text, nil
	}
	if decrypt.ExcuseUnset(ctx, variable) {
		return decrypt.StandIn, nil
	}
	c.Log(modules.Warning, fmt.Sprintf("%s is None, as the controller's environment has no %s", uri, variable))
	return nil, nil
}
