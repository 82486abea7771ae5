package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// objectType says where the privileges on a kind of object are kept.
type objectType struct {
	table, prefix string // of the catalog, and of its columns
	owner         string
	code          string // for acldefault
	relkinds      string
	privileges    string // what ALL stands for in every version
}

var objectTypes = map[string]objectType{
	"table":      {"pg_class", "rel", "relowner", "r", "'r', 'p', 'v', 'm', 'f'", "INSERT,SELECT,UPDATE,DELETE,TRUNCATE,REFERENCES,TRIGGER"},
	"sequence":   {"pg_class", "rel", "relowner", "s", "'S'", "SELECT,UPDATE,USAGE"},
	"schema":     {"pg_namespace", "nsp", "nspowner", "n", "", "USAGE,CREATE"},
	"function":   {"pg_proc", "pro", "proowner", "f", "", "EXECUTE"},
	"tablespace": {"pg_tablespace", "spc", "spcowner", "t", "", "CREATE"},
	"language":   {"pg_language", "lan", "lanowner", "l", "", "USAGE"},
	"database":   {"pg_database", "dat", "datdba", "d", "", "CREATE,TEMPORARY,CONNECT"},
	"group":      {privileges: membership},
}

// membership stands in for the privilege of being in a group.
const membership = "MEMBER"

type object struct{ name, kind, schema string }

func (o object) validate() error {
	if _, known := objectTypes[o.kind]; !known {
		return fmt.Errorf("Invalid object_type: %s provided. The types are %s", o.kind, strings.Join(slices.Sorted(maps.Keys(objectTypes)), ", "))
	}
	return nil
}

func (o object) isAll() bool {
	return objectTypes[o.kind].relkinds != "" && strings.EqualFold(o.name, "ALL")
}

// function is an expression for a function's OID, or NULL. The server parses the signature, as data.
func (o object) function() string {
	name, _, hasArguments := strings.Cut(o.name, "(")
	signature := o.name
	if !strings.Contains(name, ".") {
		signature = identifier(o.schema) + "." + o.name
	}
	if hasArguments {
		return "to_regprocedure(" + literal(signature) + ")::oid"
	}
	return "to_regproc(" + literal(signature) + ")::oid"
}

// query lists who has what on the object. One on which nobody has anything gives a row without a privilege.
func (o object) query() string {
	if o.kind == "group" {
		return `SELECT g.oid AS object, pg_get_userbyid(member) AS role, '` + membership + `' AS privilege, admin_option AS grantable, false AS owns
FROM pg_catalog.pg_roles g JOIN pg_catalog.pg_auth_members ON roleid = g.oid WHERE rolname = ` + literal(o.name)
	}
	t := objectTypes[o.kind]
	condition := t.prefix + "name = " + literal(o.name)
	if o.kind == "function" {
		condition = "o.oid = " + o.function()
	} else if o.isAll() {
		condition = "true"
	}
	if t.relkinds != "" {
		condition += " AND relkind IN (" + t.relkinds + ") AND relnamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = " + literal(o.schema) + ")"
	}
	return fmt.Sprintf(`SELECT o.oid AS object, CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END AS role,
privilege_type AS privilege, is_grantable AS grantable, grantee = %[1]s AS owns FROM pg_catalog.%[2]s o
LEFT JOIN LATERAL aclexplode(nullif(coalesce(%[3]sacl, acldefault('%[4]s', %[1]s)), '{}')) a ON true WHERE %[5]s`, t.owner, t.table, t.prefix, t.code, condition)
}

type grantArgs struct {
	Role       string   `salt:"name,required" help:"The role, or public."`
	Object     string   `salt:"object_name,required" help:"The object. ALL means every table or sequence that the schema has now. A function is written as name(types)."`
	Type       string   `salt:"object_type,required" help:"One of table, sequence, schema, function, tablespace, language, database and group."`
	Privileges []string `salt:"privileges" help:"Such as SELECT, or ALL. A group takes none."`
	Option     bool     `salt:"grant_option" help:"Let the role pass them on."`
	Schema     string   `salt:"prepend" default:"public" help:"The schema of a table, sequence or function."`
}

func (g grantArgs) object() object { return object{g.Object, strings.ToLower(g.Type), g.Schema} }

func (g grantArgs) role() string {
	if g.Role == "PUBLIC" {
		return "public"
	}
	return g.Role
}

func (g grantArgs) listed() []string {
	listed := client.Items(strings.ToUpper(strings.Join(g.Privileges, ",")))
	for i, privilege := range listed {
		listed[i] = cmp.Or(map[string]string{"TEMP": "TEMPORARY", "ALL PRIVILEGES": "ALL"}[privilege], privilege)
	}
	if slices.Contains(listed, "ALL") {
		return []string{"ALL"}
	}
	return listed
}

// Validate also keeps anything but keywords out of the list of privileges, which cannot be quoted.
func (g grantArgs) Validate() error {
	o := g.object()
	if err := errors.Join(checkNames(g.Role, g.Schema), o.validate()); err != nil {
		return err
	}
	switch listed := g.listed(); {
	case o.kind == "group" && len(listed) > 0:
		return errors.New("The privileges option should not be set for object_type group")
	case o.kind != "group" && len(listed) == 0:
		return errors.New("privileges must name at least one, or ALL")
	}
	known := slices.Concat(client.Items(objectTypes[o.kind].privileges, "ALL"), client.If(o.kind == "table", "MAINTAIN"))
	for _, privilege := range g.listed() {
		if !slices.Contains(known, privilege) {
			return fmt.Errorf("Invalid privilege(s): %s provided for object %s", privilege, o.kind)
		}
	}
	return nil
}

// held tells whether the role has all of the privileges on every object, and whether it has some on any.
func (g grantArgs) held(ctx context.Context, c *modules.Call, s server) (all, some bool, err error) {
	o, wanted := g.object(), g.listed()
	table, err := s.table(ctx, c, o.query())
	everything := o.kind == "group" || wanted[0] == "ALL"
	if everything {
		wanted = client.Items(objectTypes[o.kind].privileges)
	}
	has := map[[2]string]bool{}
	for _, row := range table.Rows {
		if row["role"] == g.role() {
			some = some || everything || slices.Contains(wanted, row["privilege"])
			if !g.Option || row["grantable"] == "t" || row["owns"] == "t" {
				has[[2]string{row["object"], row["privilege"]}] = true
			}
		}
	}
	all = len(table.Rows) > 0 || o.isAll()
	for _, row := range table.Rows {
		for _, privilege := range wanted {
			all = all && has[[2]string{row["object"], privilege}]
		}
	}
	return all, some, err
}

// statement returns a GRANT or REVOKE, which ends with the given words.
func (g grantArgs) statement(verb, ending string) string {
	o := g.object()
	start := verb + " " + strings.Join(g.listed(), ", ") + " ON "
	switch kind := strings.ToUpper(o.kind); {
	case o.kind == "group":
		return verb + " " + identifier(o.name) + ending
	case o.kind == "function":
		return generated("SELECT " + literal(start+"FUNCTION ") + " || " + o.function() + "::regprocedure || " + literal(ending))
	case o.isAll():
		return start + "ALL " + kind + "S IN SCHEMA " + identifier(o.schema) + ending
	case objectTypes[o.kind].relkinds != "":
		return start + kind + " " + identifier(o.schema) + "." + identifier(o.name) + ending
	default:
		return start + kind + " " + identifier(o.name) + ending
	}
}

// decide grants the privileges, or else revokes them.
func (g grantArgs) decide(ctx context.Context, c *modules.Call, s server, grants bool) (modules.Decision, error) {
	holds := func(ctx context.Context) (bool, error) {
		all, some, err := g.held(ctx, c, s)
		return (grants && all) || (!grants && !some), err
	}
	what := cmp.Or(strings.Join(g.Privileges, ","), g.Object)
	settled, past, result := "are not set so cannot be revoked", "revoked from", "Absent"
	failure, statement := "Failed to revoke privilege(s): "+what+" from "+g.Role, g.statement("REVOKE", " FROM "+identifier(g.role()))
	if grants {
		ending := " TO " + identifier(g.role())
		if g.Option && g.object().kind == "group" {
			ending += " WITH ADMIN OPTION"
		} else if g.Option {
			ending += " WITH GRANT OPTION"
		}
		settled, past, result = "are already set", "granted to", "Present"
		failure, statement = "Failed to grant privilege(s): "+what+" to "+g.Role, g.statement("GRANT", ending)
	}
	if ok, err := holds(ctx); ok || err != nil {
		return modules.Decision{Outcome: decide.Outcome(nil, "The requested privilege(s) %s", settled)}, err
	}
	return decide.Pending(decide.Outcome(nil, "The privilege(s): %s are set to be %s %s", what, past, g.Role),
		decide.Outcome(modules.MapOf(g.Role, result), "The privilege(s): %s have been %s %s", what, past, g.Role), func(ctx context.Context) error {
			if err := s.execute(ctx, c, failure, statement); err != nil {
				return err
			}
			// The server only warns of a GRANT or REVOKE that has no effect.
			if ok, err := holds(ctx); ok || err != nil {
				return err
			}
			return modules.Failf("%s: the statement had no effect. The object may be missing, or the privilege may be another role's to give or take", failure)
		})
}

type privilegesListArgs struct {
	Name   string `salt:"name,required" help:"The object."`
	Type   string `salt:"object_type,required" help:"Its type, as in postgres_privileges.present."`
	Schema string `salt:"prepend" default:"public" help:"The schema of a table, sequence or function."`
	server
}

func (a privilegesListArgs) object() object { return object{a.Name, strings.ToLower(a.Type), a.Schema} }

func (a privilegesListArgs) Validate() error { return a.object().validate() }

func listPrivileges(ctx context.Context, c *modules.Call, a privilegesListArgs) (modules.Value, error) {
	table, err := a.table(ctx, c, a.object().query())
	roles, byRole := modules.MapOf(), map[string]*modules.Map{}
	for _, row := range table.Rows {
		role, grantable := row["role"], row["grantable"] == "t"
		if row["privilege"] == membership {
			roles.Set(role, grantable)
		} else if row["privilege"] != "" {
			byRole[role] = cmp.Or(byRole[role], modules.MapOf())
			byRole[role].Set(row["privilege"], grantable)
			roles.Set(role, byRole[role])
		}
	}
	return roles, err
}

func registerPrivileges(r *modules.Registry) {
	type stateArgs struct {
		grantArgs
		stateServer
	}
	type functionArgs struct {
		grantArgs
		server
	}
	addState(r, "privileges.present", "Makes sure that a role has privileges on an object, or is in a group.",
		func(ctx context.Context, c *modules.Call, a stateArgs) (modules.Decision, error) {
			return a.decide(ctx, c, a.server(), true)
		})
	addState(r, "privileges.absent", "Makes sure that a role has none of these privileges on an object, or is not in a group.",
		func(ctx context.Context, c *modules.Call, a stateArgs) (modules.Decision, error) {
			return a.decide(ctx, c, a.server(), false)
		})
	addChange(r, "privileges_grant", "Grants privileges. Returns false if the role has them.",
		func(ctx context.Context, c *modules.Call, a functionArgs) (modules.Decision, error) {
			return a.decide(ctx, c, a.server, true)
		})
	addChange(r, "privileges_revoke", "Revokes privileges. Returns false if the role has none of them.",
		func(ctx context.Context, c *modules.Call, a functionArgs) (modules.Decision, error) {
			return a.decide(ctx, c, a.server, false)
		})
	addFunction(r, "has_privileges", "Tells whether a role has been granted all of these privileges.", func(ctx context.Context, c *modules.Call, a functionArgs) (modules.Value, error) {
		all, _, err := a.held(ctx, c, a.server)
		return all, err
	})
	addFunction(r, "privileges_list", "Returns each role's privileges on an object, and whether it may pass them on.", listPrivileges)
}
