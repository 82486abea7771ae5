package postgres

import (
	"context"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

var schemas = catalog{kind: "Schema", key: "name", query: `SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_catalog.pg_namespace`}

type inDatabase struct {
	Database string `salt:"dbname,required" help:"The database that holds the schema."`
}

type schemaArgs struct {
	inDatabase
	named
	stateLogin
}

type newSchemaArgs struct {
	inDatabase
	named
	Owner string `salt:"owner" help:"The role that owns a new schema. As in Salt, one that exists keeps its owner."`
	stateLogin
}

func schemaPresent(ctx context.Context, c *modules.Call, a newSchemaArgs) (modules.Decision, error) {
	s, subject, place := a.in(a.Database), "Schema "+a.Name, " in database "+a.Database
	found, err := schemas.find(ctx, c, s, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if found != nil {
		return decide.Settled("%s already exists%s", subject, place)
	}
	return s.pending(c, change{statements: []string{"CREATE SCHEMA " + identifier(a.Name) + clause("AUTHORIZATION", identifier, a.Owner)},
		predicted: subject + " is set to be created" + place + ".", done: subject + " has been created" + place,
		failure: "Failed to create schema " + a.Name + place, changes: modules.MapOf(a.Name, "Present")})
}

func schemaAbsent(ctx context.Context, c *modules.Call, a schemaArgs) (modules.Decision, error) {
	s, subject, place := a.in(a.Database), "Schema "+a.Name, " from database "+a.Database
	found, err := schemas.find(ctx, c, s, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if found == nil {
		return decide.Settled("%s is not present in database %s, so it cannot be removed", subject, a.Database)
	}
	return s.pending(c, change{statements: []string{"DROP SCHEMA " + identifier(a.Name)}, predicted: subject + " is set to be removed" + place,
		done: subject + " has been removed" + place, failure: subject + " failed to be removed", changes: modules.MapOf(a.Name, "Absent")})
}

func getSchema(ctx context.Context, c *modules.Call, a schemaArgs) (modules.Value, error) {
	all, err := schemas.all(ctx, c, a.in(a.Database), false)
	found, _ := all.Get(a.Name)
	return found, err
}

func registerSchemas(r *modules.Registry) {
	addState(r, "schema.present", "Makes sure that a schema exists.", schemaPresent)
	addState(r, "schema.absent", "Makes sure that a schema does not exist. It must be empty.", schemaAbsent)
	addChange(r, "schema_create", "Creates a schema. Returns false if it exists.", schemaPresent)
	addChange(r, "schema_remove", "Removes an empty schema. Returns false if it does not exist.", schemaAbsent)
	addFunction(r, "schema_get", "Returns a schema's owner and privileges, or None.", getSchema)
	addFunction(r, "schema_exists", "Tells whether a schema exists.", func(ctx context.Context, c *modules.Call, a schemaArgs) (modules.Value, error) {
		found, err := getSchema(ctx, c, a)
		return found != nil, err
	})
	addFunction(r, "schema_list", "Returns a database's schemas.", func(ctx context.Context, c *modules.Call, a struct {
		inDatabase
		stateLogin
	}) (modules.Value, error) {
		return schemas.all(ctx, c, a.in(a.Database), false)
	})
}
