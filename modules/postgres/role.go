package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

const (
	rolesQuery = `SELECT rolname AS name, rolsuper AS superuser, rolinherit AS "inherits privileges", rolcreaterole AS "can create roles",
rolcreatedb AS "can create databases", rolcanlogin AS "can login", rolreplication AS replication, rolconnlimit AS connections,
rolvaliduntil::timestamp(0) AS "expiry time", rolconfig AS "defaults variables",
array_to_json(ARRAY(SELECT DISTINCT pg_get_userbyid(roleid) FROM pg_catalog.pg_auth_members WHERE member = r.oid)) AS groups FROM pg_catalog.pg_roles r`
	passwordsQuery = `SELECT rolname AS name, rolpassword AS password FROM pg_catalog.pg_authid`
	methodQuery    = `SELECT current_setting('password_encryption') AS method`
)

// roleKind is "User" or "Group". They differ only in whether a new one may log in.
type roleKind string

const (
	user  roleKind = "User"
	group roleKind = "Group"
)

func (k roleKind) catalog() catalog { return catalog{kind: string(k), query: rolesQuery, key: "name"} }

type attributes struct {
	CreateDB    *bool    `salt:"createdb" help:"Whether it may create databases."`
	CreateRoles *bool    `salt:"createroles" help:"Whether it may create roles."`
	Encrypted   method   `salt:"encrypted" help:"How to hash the password: scram-sha-256, or md5 (also true). The default is the server's password_encryption."`
	Superuser   *bool    `salt:"superuser" help:"Whether it is a superuser."`
	Replication *bool    `salt:"replication" help:"Whether it may stream changes to a replica."`
	Inherit     *bool    `salt:"inherit" help:"Whether it has the privileges of its groups."`
	Login       *bool    `salt:"login" help:"Whether it may log in. By default a new user may, and a new group may not."`
	ValidUntil  string   `salt:"valid_until" help:"When its password expires, or infinity."`
	Groups      []string `salt:"groups" help:"Roles that it must be a member of. It stays in others."`
}

// flag is an attribute by its names in changes, in rolesQuery and in SQL.
type flag struct {
	key, column, keyword string
	want                 *bool
}

func (a attributes) flags() []flag {
	return []flag{
		{"createdb", "can create databases", "CREATEDB", a.CreateDB}, {"inherit", "inherits privileges", "INHERIT", a.Inherit},
		{"login", "can login", "LOGIN", a.Login}, {"createroles", "can create roles", "CREATEROLE", a.CreateRoles},
		{"replication", "replication", "REPLICATION", a.Replication}, {"superuser", "superuser", "SUPERUSER", a.Superuser},
	}
}

// role is what is wanted of one.
type role struct {
	kind roleKind
	name string
	attributes
	password, firstPassword string
	// refresh sets the password without reading the old one, which only a superuser can.
	refresh, clearPassword bool
	connections            *int
}

// roleFacts is what the server says. Its row is nil for a role that does not exist.
type roleFacts struct {
	row            client.Row
	stored, expiry string
	method         method
}

func (r role) facts(ctx context.Context, c *modules.Call, s server) (roleFacts, error) {
	queries := []string{rolesQuery, methodQuery, "SELECT " + literal(cmp.Or(r.ValidUntil, "infinity")) + "::timestamptz::timestamp(0) AS expiry"}
	comparesPassword := r.password != "" && !r.refresh
	if comparesPassword {
		queries = append(queries, passwordsQuery)
	}
	tables, err := s.tables(ctx, c, queries...)
	if err != nil {
		return roleFacts{}, err
	}
	facts := roleFacts{row: tables[0].Find("name", r.name), method: md5Method, expiry: strings.Join(tables[2].Column("expiry"), "")}
	if tables[1].Find("method", string(scramMethod)) != nil {
		facts.method = scramMethod
	}
	if comparesPassword {
		facts.stored = tables[3].Find("name", r.name)["password"]
	}
	return facts, nil
}

func groupsOf(row client.Row) (groups []string, err error) {
	err = json.Unmarshal([]byte(cmp.Or(row["groups"], "[]")), &groups)
	return groups, err
}

// differences returns the options of CREATE ROLE or ALTER ROLE, the groups to join, and both as changes.
// It names only what differs, since some attributes may not even be named by a role that is no superuser.
func (r role) differences(facts roleFacts) (options string, join []string, update *modules.Map, err error) {
	update, isNew := modules.MapOf(), facts.row == nil
	if isNew {
		r.Login, r.password = cmp.Or(r.Login, new(r.kind == user)), cmp.Or(r.password, r.firstPassword)
	}
	for _, f := range r.flags() {
		if f.want != nil && (isNew || *f.want != (facts.row[f.column] == "t")) {
			update.Set(f.key, *f.want)
			options += " " + strings.Join(client.If(!*f.want, "NO"), "") + f.keyword
		}
	}
	if r.password != "" && !r.Encrypted.matches(r.name, r.password, facts.stored) {
		update.Set("password", true)
		options += " PASSWORD " + literal(cmp.Or(r.Encrypted, facts.method).hash(r.name, r.password))
	} else if r.clearPassword {
		update.Set("password", true)
		options += " PASSWORD NULL"
	}
	if r.ValidUntil != "" && facts.expiry != cmp.Or(facts.row["expiry time"], "infinity") {
		update.Set("valid_until", r.ValidUntil)
		options += " VALID UNTIL " + literal(r.ValidUntil)
	}
	if r.connections != nil && strconv.Itoa(*r.connections) != facts.row["connections"] {
		update.Set("connlimit", *r.connections)
		options += " CONNECTION LIMIT " + strconv.Itoa(*r.connections)
	}
	has, err := groupsOf(facts.row)
	if join = slices.DeleteFunc(client.Items(r.Groups...), func(g string) bool { return slices.Contains(has, g) }); len(join) > 0 {
		update.Set("groups", value.Strings(join))
	}
	return options, join, update, err
}

func (r role) decide(c *modules.Call, s server, facts roleFacts) (modules.Decision, error) {
	options, join, update, err := r.differences(facts)
	if err != nil {
		return modules.Decision{}, err
	}
	if update.Len() == 0 {
		return decide.Settled("%s %s is already present", r.kind, r.name)
	}
	verb, command, changes := "update", "ALTER", modules.MapOf(r.name, update)
	if facts.row == nil {
		verb, command, changes = "create", "CREATE", modules.MapOf(r.name, "Present")
	}
	statements := client.If(options != "", command+" ROLE "+identifier(r.name)+options)
	for _, name := range join {
		statements = append(statements, "GRANT "+identifier(name)+" TO "+identifier(r.name))
	}
	subject := strings.ToLower(string(r.kind)) + " " + r.name
	d, err := s.pending(c, change{statements: atomically(statements...), predicted: fmt.Sprintf("%s %s is set to be %sd", r.kind, r.name, verb),
		done: "The " + subject + " has been " + verb + "d", failure: "Failed to " + verb + " " + subject, changes: changes})
	if facts.row != nil {
		d.Changes = changes
	}
	return d, err
}

type roleStateArgs struct {
	named
	attributes
	Password        string `salt:"password,secret" help:"Its password, plain or hashed."`
	DefaultPassword string `salt:"default_password,secret" help:"A password that is set only when the role is created."`
	RefreshPassword bool   `salt:"refresh_password" help:"Set the password on every run, for a server that does not let the old one be read."`
	stateServer
}

func (k roleKind) present(ctx context.Context, c *modules.Call, a roleStateArgs) (modules.Decision, error) {
	r := role{kind: k, name: a.Name, attributes: a.attributes, password: a.Password, firstPassword: a.DefaultPassword, refresh: a.RefreshPassword}
	facts, err := r.facts(ctx, c, a.server())
	if err != nil {
		return modules.Decision{}, err
	}
	return r.decide(c, a.server(), facts)
}

func (k roleKind) absent(ctx context.Context, c *modules.Call, s server, name string) (modules.Decision, error) {
	return k.catalog().absent(ctx, c, s, name, "DROP ROLE "+identifier(name))
}

type roleNameArgs struct {
	Name string `salt:"username,required,alias=groupname" help:"The role's name."`
	server
}

func (a roleNameArgs) Validate() error { return checkNames(a.Name) }

type roleFunctionArgs struct {
	roleNameArgs
	attributes
	RolePassword modules.Value `salt:"rolepassword,secret" help:"Its password, plain or hashed. False removes it."`
	ConnLimit    *int          `salt:"connlimit" help:"How many connections it may have at once."`
}

// write returns the function that creates a role, or else the one that updates it. Either is false where the other is called for.
func (k roleKind) write(creates bool) func(context.Context, *modules.Call, roleFunctionArgs) (modules.Value, error) {
	return func(ctx context.Context, c *modules.Call, a roleFunctionArgs) (modules.Value, error) {
		r := role{kind: k, name: a.Name, attributes: a.attributes, refresh: true, clearPassword: a.RolePassword == false, connections: a.ConnLimit}
		if a.RolePassword != nil && !r.clearPassword {
			r.password = value.Str(a.RolePassword)
		}
		facts, err := r.facts(ctx, c, a.server)
		if err != nil || creates != (facts.row == nil) {
			return false, err
		}
		d, err := r.decide(c, a.server, facts)
		_, err = client.Apply(ctx, d, err)
		return true, err
	}
}

type roleListArgs struct {
	server
	ReturnPassword bool `salt:"return_password" help:"Add each password's hash."`
}

func listRoles(ctx context.Context, c *modules.Call, a roleListArgs) (*modules.Map, error) {
	tables, err := a.tables(ctx, c, append([]string{rolesQuery}, client.If(a.ReturnPassword, passwordsQuery)...)...)
	if err != nil {
		return nil, err
	}
	roles := modules.MapOf()
	for _, row := range tables[0].Rows {
		groups, err := groupsOf(row)
		if err != nil {
			return nil, err
		}
		entry := tables[0].Map(row)
		entry.Delete("name")
		for _, f := range (attributes{}).flags() {
			entry.Set(f.column, row[f.column] == "t")
		}
		limit, _ := strconv.Atoi(row["connections"]) // the column is an integer
		entry.Set("connections", limit)
		entry.Set("can update system catalogs", nil)
		entry.Set("groups", value.Strings(groups))
		if expiry := row["expiry time"]; expiry == "" || expiry == "infinity" {
			entry.Set("expiry time", nil)
		}
		if a.ReturnPassword {
			entry.Set("password", tables[1].Find("name", row["name"])["password"])
		}
		roles.Set(row["name"], entry)
	}
	return roles, nil
}

func registerRoles(r *modules.Registry) {
	for _, k := range []roleKind{user, group} {
		word := strings.ToLower(string(k))
		addState(r, word+".present", "Makes sure that a role exists, with the attributes that are given.", k.present)
		addState(r, word+".absent", "Makes sure that a role does not exist.", func(ctx context.Context, c *modules.Call, a stateArgs) (modules.Decision, error) {
			return k.absent(ctx, c, a.server(), a.Name)
		})
		addFunction(r, word+"_create", "Creates a role. Returns false if it exists.", k.write(true))
		addFunction(r, word+"_update", "Changes a role. Returns false if it does not exist.", k.write(false))
		addChange(r, word+"_remove", "Removes a role. Returns false if it does not exist.", func(ctx context.Context, c *modules.Call, a roleNameArgs) (modules.Decision, error) {
			return k.absent(ctx, c, a.server, a.Name)
		})
	}
	addFunction(r, "user_exists", "Tells whether a role exists.", user.catalog().exists)
	addFunction(r, "user_list", "Returns all roles with their attributes.", func(ctx context.Context, c *modules.Call, a roleListArgs) (modules.Value, error) {
		return listRoles(ctx, c, a)
	})
	addFunction(r, "role_get", "Returns a role's attributes, or None.", func(ctx context.Context, c *modules.Call, a struct {
		named
		roleListArgs
	}) (modules.Value, error) {
		roles, err := listRoles(ctx, c, a.roleListArgs)
		entry, _ := roles.Get(a.Name)
		return entry, err
	})
}
