package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

var databases = catalog{kind: "Database", key: "Name", query: `SELECT datname AS "Name", pg_get_userbyid(datdba) AS "Owner",
pg_encoding_to_char(encoding) AS "Encoding", datcollate AS "Collate", datctype AS "Ctype", datacl AS "Access privileges", spcname AS "Tablespace"
FROM pg_catalog.pg_database JOIN pg_catalog.pg_tablespace t ON t.oid = dattablespace`}

// placement is what can be changed of a database.
type placement struct {
	Tablespace   string `salt:"tablespace" help:"Where its files are kept."`
	Owner        string `salt:"owner" help:"The role that owns it."`
	OwnerRecurse bool   `salt:"owner_recurse" help:"When the owner changes, also hand over its schemas, tables, views, sequences and functions."`
}

type databaseOptions struct {
	placement
	Encoding string `salt:"encoding" help:"Its character set, such as UTF8."`
	Collate  string `salt:"lc_collate" help:"The locale by which it sorts."`
	Ctype    string `salt:"lc_ctype" help:"The locale by which it classifies characters."`
	Template string `salt:"template" help:"The database that a new one is a copy of."`
}

func (o databaseOptions) create(c *modules.Call, s server, name string) (modules.Decision, error) {
	statement := "CREATE DATABASE " + identifier(name) + clause("TABLESPACE", identifier, o.Tablespace) + clause("OWNER", identifier, o.Owner) +
		clause("TEMPLATE", identifier, o.Template) + clause("ENCODING", literal, o.Encoding) + clause("LC_COLLATE", literal, o.Collate) + clause("LC_CTYPE", literal, o.Ctype)
	return s.pending(c, change{statements: []string{statement}, predicted: "Database " + name + " is set to be created",
		done: "The database " + name + " has been created", failure: "Failed to create database " + name, changes: modules.MapOf(name, "Present")})
}

// handOver lists the statements that give a database's contents to the role %[1]s. A sequence of a column goes with its table.
const handOver = `WITH s AS (SELECT oid, nspname FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema')
SELECT format('ALTER SCHEMA %%I OWNER TO %%I', nspname, %[1]s) FROM s
UNION ALL SELECT format('ALTER TABLE %%s OWNER TO %%I', c.oid::regclass, %[1]s) FROM pg_catalog.pg_class c JOIN s ON s.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') OR relkind = 'S' AND NOT EXISTS
(SELECT FROM pg_catalog.pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('a', 'i'))
UNION ALL SELECT format('ALTER ROUTINE %%s OWNER TO %%I', p.oid::regprocedure, %[1]s) FROM pg_catalog.pg_proc p JOIN s ON s.oid = pronamespace
WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')`

func (p placement) alter(ctx context.Context, c *modules.Call, s server, name string) error {
	failure, alter := "Failed to change parameters for database "+name, "ALTER DATABASE "+identifier(name)
	// The contents go first: the database's own owner tells the next run whether anything is left to do.
	if p.Owner != "" && p.OwnerRecurse {
		inside := s
		inside.Database = name
		if err := inside.execute(ctx, c, failure, atomically(generated(fmt.Sprintf(handOver, literal(p.Owner))))...); err != nil {
			return err
		}
	}
	return s.execute(ctx, c, failure, append(client.If(p.Tablespace != "", alter+" SET TABLESPACE "+identifier(p.Tablespace)),
		client.If(p.Owner != "", alter+" OWNER TO "+identifier(p.Owner))...)...)
}

// differs reports whether something is asked for, and is not so.
func differs(want, has string) bool { return want != "" && want != has }

// encodingName drops what the server ignores in one, so that UTF-8 is UTF8.
func encodingName(name string) string {
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToUpper(name))
}

type databaseArgs struct {
	named
	databaseOptions
	stateServer
}

func databasePresent(ctx context.Context, c *modules.Call, a databaseArgs) (modules.Decision, error) {
	db, err := databases.find(ctx, c, a.server(), a.Name)
	switch {
	case err != nil:
		return modules.Decision{}, err
	case db == nil:
		return a.create(c, a.server(), a.Name)
	case differs(encodingName(a.Encoding), encodingName(db["Encoding"])) || differs(a.Collate, db["Collate"]) || differs(a.Ctype, db["Ctype"]):
		return modules.Decision{}, fmt.Errorf("Database %s has wrong parameters which couldn't be changed on fly. Its encoding is %s, its lc_collate %s and its lc_ctype %s.",
			a.Name, db["Encoding"], db["Collate"], db["Ctype"])
	case !differs(a.Owner, db["Owner"]) && !differs(a.Tablespace, db["Tablespace"]):
		return decide.Settled("Database %s is already present", a.Name)
	}
	if a.Tablespace == db["Tablespace"] {
		a.Tablespace = ""
	}
	return decide.Pending(decide.Outcome(nil, "Database %s exists, but parameters need to be changed", a.Name),
		decide.Outcome(modules.MapOf(a.Name, "Parameters changed"), "Parameters for database %s have been changed", a.Name),
		func(ctx context.Context) error { return a.alter(ctx, c, a.server(), a.Name) })
}

// databaseAbsent ends the database's sessions, as Salt does.
func databaseAbsent(ctx context.Context, c *modules.Call, s server, name string) (modules.Decision, error) {
	return databases.absent(ctx, c, s, name, "REVOKE CONNECT ON DATABASE "+identifier(name)+" FROM public",
		"SELECT pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity WHERE pid <> pg_backend_pid() AND datname = "+literal(name),
		"DROP DATABASE "+identifier(name))
}

func registerDatabases(r *modules.Registry) {
	addState(r, "database.present", "Makes sure that a database exists, with its owner and tablespace.", databasePresent)
	addState(r, "database.absent", "Makes sure that a database does not exist. Its sessions are ended.",
		func(ctx context.Context, c *modules.Call, a stateArgs) (modules.Decision, error) {
			return databaseAbsent(ctx, c, a.server(), a.Name)
		})
	addFunction(r, "db_list", "Returns all databases.", func(ctx context.Context, c *modules.Call, s server) (modules.Value, error) {
		return databases.all(ctx, c, s, false)
	})
	addFunction(r, "db_exists", "Tells whether a database exists.", databases.exists)
	addChange(r, "db_create", "Creates a database.", func(_ context.Context, c *modules.Call, a struct {
		functionArgs
		databaseOptions
	}) (modules.Decision, error) {
		return a.create(c, a.server, a.Name)
	})
	addFunction(r, "db_alter", "Changes a database's owner or tablespace.", func(ctx context.Context, c *modules.Call, a struct {
		functionArgs
		placement
	}) (modules.Value, error) {
		return true, a.alter(ctx, c, a.server, a.Name)
	})
	addChange(r, "db_remove", "Ends a database's sessions, and removes it. Returns false if it does not exist.",
		func(ctx context.Context, c *modules.Call, a functionArgs) (modules.Decision, error) {
			return databaseAbsent(ctx, c, a.server, a.Name)
		})
}
