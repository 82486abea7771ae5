package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

const databasesQuery = "SELECT SCHEMA_NAME AS name, DEFAULT_CHARACTER_SET_NAME AS character_set, DEFAULT_COLLATION_NAME AS `collate`," +
	" @@lower_case_table_names AS folds FROM information_schema.SCHEMATA ORDER BY 1"

func tablesQuery(database string) string {
	return "SELECT TABLE_NAME AS name FROM information_schema.TABLES WHERE TABLE_SCHEMA = " + literal(database) + " ORDER BY 1"
}

// database returns nil if there is none of that name.
func (s server) database(ctx context.Context, c *modules.Call, name string) (client.Row, error) {
	table, err := s.table(ctx, c, databasesQuery)
	for _, row := range table.Rows {
		if row["name"] == name || (row["folds"] != "0" && strings.EqualFold(row["name"], name)) {
			return row, nil
		}
	}
	return nil, err
}

type databaseName struct {
	Name string `salt:"name,required" help:"The database."`
}

func (d databaseName) Validate() error {
	if d.Name == "" {
		return errors.New("a database's name cannot be empty")
	}
	return decide.OneLine("the database's name", d.Name, "")
}

type databaseNameArgs struct {
	databaseName
	server
}

type databaseArgs struct {
	databaseName
	CharacterSet string `salt:"character_set" help:"Its default character set, such as utf8mb4."`
	Collate      string `salt:"collate" help:"Its default collation."`
	server
}

func (a databaseArgs) statement(verb string) []string {
	return []string{verb + " DATABASE " + identifier(a.Name) + clause("CHARACTER SET", a.CharacterSet) + clause("COLLATE", a.Collate)}
}

// sameCharset compares character sets or collations. Newer servers call utf8 by the name utf8mb3.
func sameCharset(a, b string) bool {
	plain := func(name string) string { return strings.Replace(strings.ToLower(name), "utf8mb3", "utf8", 1) }
	return plain(a) == plain(b)
}

func databasePresent(ctx context.Context, c *modules.Call, a databaseArgs) (modules.Decision, error) {
	before, err := a.database(ctx, c, a.Name)
	if err != nil {
		return modules.Decision{}, err
	}
	if before == nil {
		return a.pending(c, change{statements: a.statement("CREATE"), predicted: "Database " + a.Name + " is not present and needs to be created",
			done: "The database " + a.Name + " has been created", failure: "Failed to create database " + a.Name, changes: modules.MapOf(a.Name, "Present")})
	}
	var differences []string
	for _, wanted := range [][2]string{{"character_set", a.CharacterSet}, {"collate", a.Collate}} {
		if key, want := wanted[0], wanted[1]; want != "" && !sameCharset(want, before[key]) {
			differences = append(differences, fmt.Sprintf("Database %s %s != %s needs to be updated", strings.ReplaceAll(key, "_", " "), want, before[key]))
		}
	}
	if differences == nil {
		return decide.Settled("Database %s is already present", a.Name)
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: strings.Join(differences, "\n")}, Act: func(ctx context.Context) (modules.Outcome, error) {
		if err := a.execute(ctx, c, "Failed to update database "+a.Name, a.statement("ALTER")...); err != nil {
			return modules.Outcome{}, err
		}
		after, err := a.database(ctx, c, a.Name)
		changes := modules.MapOf()
		for _, key := range []string{"collate", "character_set"} {
			if err == nil && before[key] != after[key] {
				changes.Set(key, modules.MapOf("before", before[key], "now", after[key]))
			}
		}
		return decide.Outcome(changes, "Database %s has been updated", a.Name), err
	}}, nil
}

func databaseAbsent(ctx context.Context, c *modules.Call, a databaseNameArgs) (modules.Decision, error) {
	found, err := a.database(ctx, c, a.Name)
	switch {
	case err != nil:
		return modules.Decision{}, err
	case found == nil:
		return decide.Settled("Database %s is not present, so it cannot be removed", a.Name)
	case slices.Contains([]string{"mysql", "information_schema"}, found["name"]):
		return modules.Decision{}, fmt.Errorf("Database %s is the server's own, and may not be removed", a.Name)
	}
	return a.pending(c, change{statements: []string{"DROP DATABASE " + identifier(a.Name)}, predicted: "Database " + a.Name + " is present and needs to be removed",
		done: "Database " + a.Name + " has been removed", failure: "Unable to remove database " + a.Name, changes: modules.MapOf(a.Name, "Absent")})
}

// whereExists returns a decision only for a database that exists, or else only for one that does not.
func whereExists(exists bool) func(context.Context, *modules.Call, databaseArgs) (modules.Value, error) {
	return func(ctx context.Context, c *modules.Call, a databaseArgs) (modules.Value, error) {
		if found, err := a.database(ctx, c, a.Name); err != nil || exists != (found != nil) {
			return false, err
		}
		d, err := databasePresent(ctx, c, a)
		_, err = client.Apply(ctx, d, err)
		return true, err
	}
}

func registerDatabases(r *modules.Registry) {
	addState(r, "database.present", "Makes sure that a database exists, with its character set and collation.", databasePresent)
	addState(r, "database.absent", "Makes sure that a database does not exist.", databaseAbsent)
	addFunction(r, "db_create", "Creates a database. Returns false if it exists.", whereExists(false))
	addFunction(r, "alter_db", "Changes a database's character set or collation. Returns false if it does not exist.", whereExists(true))
	addChange(r, "db_remove", "Removes a database. Returns false if it does not exist.", databaseAbsent)
	addFunction(r, "db_list", "Returns the names of all databases.", func(ctx context.Context, c *modules.Call, s server) (modules.Value, error) {
		table, err := s.table(ctx, c, databasesQuery)
		return value.Strings(table.Column("name")), err
	})
	addFunction(r, "db_exists", "Tells whether a database exists.", func(ctx context.Context, c *modules.Call, a databaseNameArgs) (modules.Value, error) {
		found, err := a.database(ctx, c, a.Name)
		return found != nil, err
	})
	addFunction(r, "db_get", "Returns a database's character set and collation.", func(ctx context.Context, c *modules.Call, a databaseNameArgs) (modules.Value, error) {
		found, err := a.database(ctx, c, a.Name)
		if found == nil {
			return modules.MapOf(), err
		}
		return modules.MapOf("character_set", found["character_set"], "collate", found["collate"]), nil
	})
	addFunction(r, "db_tables", "Returns the names of a database's tables, or false if it does not exist.", func(ctx context.Context, c *modules.Call, a databaseNameArgs) (modules.Value, error) {
		if found, err := a.database(ctx, c, a.Name); found == nil {
			return false, err
		}
		table, err := a.table(ctx, c, tablesQuery(a.Name))
		return value.Strings(table.Column("name")), err
	})
}
