// Package mysql manages the users, grants and databases of MariaDB and MySQL, through their client on the host.
package mysql

import (
	"context"
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

//go:embed sh/*.sh
var scripts embed.FS

var clientScript = shell.Load(scripts, "client")

// Register adds the mysql functions and the mysql_* states.
func Register(r *modules.Registry) {
	registerDatabases(r)
	registerUsers(r)
	registerGrants(r)
	registerQueries(r)
	registerStatus(r)
	registerPlugins(r)
	registerTableChecks(r)
}

// driverArguments tune Salt's Python driver, and mean nothing to the client.
var driverArguments = []string{"client_flags", "connection_conv", "connection_use_unicode", "password_column"}

// change is SQL that brings something about, and what is said of it.
type change struct {
	statements      []string
	predicted, done string
	failure         string
	changes         *modules.Map
}

func (s server) pending(c *modules.Call, ch change) (modules.Decision, error) {
	return decide.Pending(modules.Outcome{Comment: ch.predicted}, modules.Outcome{Comment: ch.done, Changes: ch.changes},
		func(ctx context.Context) error { return s.execute(ctx, c, ch.failure, ch.statements...) })
}

func addFunction[A any](r *modules.Registry, name, help string, run func(context.Context, *modules.Call, A) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "mysql." + name, Help: help, Ignores: driverArguments}, run)
}

// addChange adds a function that carries out a decision, and returns whether there was anything to do.
func addChange[A any](r *modules.Registry, name, help string, decision func(context.Context, *modules.Call, A) (modules.Decision, error)) {
	addFunction(r, name, help, client.Applying(decision))
}

func addState[A any](r *modules.Registry, name, help string, decision func(context.Context, *modules.Call, A) (modules.Decision, error)) {
	modules.AddState(r, modules.State[A]{Name: "mysql_" + name, Help: help, Ignores: driverArguments, Decide: decision})
}
