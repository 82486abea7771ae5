package postgres

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/packager"
)

var (
	extensions = catalog{kind: "Extension", key: "extname",
		query: `SELECT e.*, nspname AS schema_name FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_namespace n ON n.oid = extnamespace`}
	availableExtensions = catalog{key: "name", query: `SELECT * FROM pg_catalog.pg_available_extensions`}
)

type extension struct {
	named
	IfNotExists *bool  `salt:"if_not_exists" help:"Accepted; an extension that exists is never an error."`
	Schema      string `salt:"schema" help:"The schema for its objects. An extension that can be moved is moved there."`
	Version     string `salt:"ext_version" help:"The version to install. An older one is updated."`
	FromVersion string `salt:"from_version" help:"The unpackaged version to start from, before PostgreSQL 13."`
}

func (e extension) present(ctx context.Context, c *modules.Call, s server) (modules.Decision, error) {
	found, err := extensions.find(ctx, c, s, e.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	verb, done := "install", "Installed"
	statements := []string{"CREATE EXTENSION IF NOT EXISTS " + identifier(e.Name) +
		clause("SCHEMA", identifier, e.Schema) + clause("VERSION", literal, e.Version) + clause("FROM", literal, e.FromVersion)}
	if found != nil {
		alter := "ALTER EXTENSION " + identifier(e.Name)
		moves := found["extrelocatable"] == "t" && differs(e.Schema, found["schema_name"])
		isOlder := e.Version != "" && packager.CompareRPM(found["extversion"], e.Version) < 0
		verb, done = "upgrade", "Upgraded"
		statements = append(client.If(moves, alter+" SET SCHEMA "+identifier(e.Schema)), client.If(isOlder, alter+" UPDATE TO "+literal(e.Version))...)
	}
	if len(statements) == 0 {
		return decide.Settled("Extension %s is already present", e.Name)
	}
	return s.pending(c, change{statements: atomically(statements...), predicted: "Extension " + e.Name + " is set to be " + strings.ToLower(done),
		done: "The extension " + e.Name + " has been " + strings.ToLower(done), failure: "Failed to " + verb + " extension " + e.Name, changes: modules.MapOf(e.Name, done)})
}

type extensionRemoval struct {
	named
	IfExists *bool `salt:"if_exists" help:"Accepted; a missing extension is never an error."`
	Restrict bool  `salt:"restrict" help:"Fail if other objects depend on it."`
	Cascade  bool  `salt:"cascade" default:"true" help:"Also drop the objects that depend on it, unless restrict is set."`
}

func (e extensionRemoval) absent(ctx context.Context, c *modules.Call, s server) (modules.Decision, error) {
	statement := "DROP EXTENSION " + identifier(e.Name)
	if e.Cascade && !e.Restrict {
		statement += " CASCADE"
	}
	return extensions.absent(ctx, c, s, e.Name, statement)
}

func registerExtensions(r *modules.Registry) {
	addState(r, "extension.present", "Makes sure that an extension is installed in maintenance_db.", func(ctx context.Context, c *modules.Call, a struct {
		extension
		stateServer
	}) (modules.Decision, error) {
		return a.present(ctx, c, a.server())
	})
	addState(r, "extension.absent", "Makes sure that an extension is not installed in maintenance_db.", func(ctx context.Context, c *modules.Call, a struct {
		extensionRemoval
		stateServer
	}) (modules.Decision, error) {
		return a.absent(ctx, c, a.server())
	})
	addFunction(r, "create_extension", "Installs, updates or moves an extension.", func(ctx context.Context, c *modules.Call, a struct {
		extension
		server
	}) (modules.Value, error) {
		d, err := a.present(ctx, c, a.server)
		_, err = client.Apply(ctx, d, err)
		return true, err
	})
	addFunction(r, "drop_extension", "Removes an extension.", func(ctx context.Context, c *modules.Call, a struct {
		extensionRemoval
		server
	}) (modules.Value, error) {
		d, err := a.absent(ctx, c, a.server)
		_, err = client.Apply(ctx, d, err)
		return true, err
	})
	for word, k := range map[string]catalog{"installed": extensions, "available": availableExtensions} {
		addFunction(r, "is_"+word+"_extension", "Tells whether an extension is "+word+".", k.exists)
		addFunction(r, word+"_extensions", "Returns the "+word+" extensions.", func(ctx context.Context, c *modules.Call, s server) (modules.Value, error) {
			return k.all(ctx, c, s, true)
		})
		addFunction(r, "get_"+word+"_extension", "Describes an "+word+" extension, or returns None.", func(ctx context.Context, c *modules.Call, a functionArgs) (modules.Value, error) {
			all, err := k.all(ctx, c, a.server, true)
			found, _ := all.Get(a.Name)
			return found, err
		})
	}
}
