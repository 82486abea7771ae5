// Package postgres manages PostgreSQL's roles, databases and clusters, through psql and its kin on the host.
package postgres

import (
	"context"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the postgres functions and the postgres_* states.
func Register(r *modules.Registry) {
	registerQueries(r)
	registerRoles(r)
	registerDatabases(r)
	registerTablespaces(r)
	registerSchemas(r)
	registerExtensions(r)
	registerPrivileges(r)
	registerClusters(r)
}

// stateLogin is how a state names its server. Functions have other names for the same things.
type stateLogin struct {
	User     string `salt:"user" help:"The system user that runs psql. The default is postgres, unless db_host names another machine."`
	Role     string `salt:"db_user" help:"The role to log in as."`
	Password string `salt:"db_password,secret" help:"The password to log in with."`
	Host     string `salt:"db_host" help:"The server, or the folder of its socket."`
	Port     string `salt:"db_port" help:"The server's port."`
}

func (a stateLogin) in(database string) server {
	return server{RunAs: a.User, Role: a.Role, Host: a.Host, Port: a.Port, Database: database, Password: a.Password}
}

type stateServer struct {
	Database string `salt:"maintenance_db" help:"The database to connect to. The default is postgres."`
	stateLogin
}

func (a stateServer) server() server { return a.in(a.Database) }

// named is the first argument of most states and functions.
type named struct {
	Name string `salt:"name,required" help:"Its name in PostgreSQL."`
}

func (a named) Validate() error { return checkNames(a.Name) }

type stateArgs struct {
	named
	stateServer
}

type functionArgs struct {
	named
	server
}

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

// catalog is the objects of one kind.
type catalog struct {
	kind       string // as in a comment, such as "Database"
	query, key string
}

func (k catalog) find(ctx context.Context, c *modules.Call, s server, name string) (client.Row, error) {
	table, err := s.table(ctx, c, k.query)
	return table.Find(k.key, name), err
}

// absent decides on statements that remove an object.
func (k catalog) absent(ctx context.Context, c *modules.Call, s server, name string, statements ...string) (modules.Decision, error) {
	found, err := k.find(ctx, c, s, name)
	if err != nil {
		return modules.Decision{}, err
	}
	subject := k.kind + " " + name
	if found == nil {
		return decide.Settled("%s is not present, so it cannot be removed", subject)
	}
	return s.pending(c, change{statements: statements, predicted: subject + " is set to be removed", done: subject + " has been removed",
		failure: subject + " failed to be removed", changes: modules.MapOf(name, "Absent")})
}

// all returns the rows by their keys.
func (k catalog) all(ctx context.Context, c *modules.Call, s server, withKey bool) (*modules.Map, error) {
	table, err := s.table(ctx, c, k.query)
	byName := modules.MapOf()
	for _, row := range table.Rows {
		entry := table.Map(row)
		if !withKey {
			entry.Delete(k.key)
		}
		byName.Set(row[k.key], entry)
	}
	return byName, err
}

func (k catalog) exists(ctx context.Context, c *modules.Call, a functionArgs) (modules.Value, error) {
	found, err := k.find(ctx, c, a.server, a.Name)
	return found != nil, err
}

func addFunction[A any](r *modules.Registry, name, help string, run func(context.Context, *modules.Call, A) (modules.Value, error)) {
	lookup.Add(r, modules.Function[A]{Name: "postgres." + name, Help: help}, run)
}

// addChange adds a function that carries out a decision, and returns whether there was anything to do.
func addChange[A any](r *modules.Registry, name, help string, decision func(context.Context, *modules.Call, A) (modules.Decision, error)) {
	addFunction(r, name, help, client.Applying(decision))
}

func addState[A any](r *modules.Registry, name, help string, decision func(context.Context, *modules.Call, A) (modules.Decision, error)) {
	modules.AddState(r, modules.State[A]{Name: "postgres_" + name, Help: help, Decide: decision})
}
