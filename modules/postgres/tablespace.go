package postgres

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

var tablespaces = catalog{kind: "Tablespace", key: "Name", query: `SELECT spcname AS "Name", pg_get_userbyid(spcowner) AS "Owner",
spcacl AS "ACL", spcoptions AS "Opts", pg_tablespace_location(oid) AS "Location" FROM pg_catalog.pg_tablespace`}

type tablespace struct {
	named
	Directory string       `salt:"directory,required,alias=location" help:"An empty folder that the server's user owns."`
	Options   *modules.Map `salt:"options" help:"Settings such as seq_page_cost."`
	Owner     string       `salt:"owner" help:"The role that owns it."`
}

// optionList returns options in brackets, after a keyword, or nothing.
func optionList(keyword string, options *modules.Map) string {
	var pairs []string
	for name, v := range options.All() {
		pairs = append(pairs, identifier(value.Str(name))+" = "+literal(value.Str(v)))
	}
	return clause(keyword, func(list string) string { return "(" + list + ")" }, strings.Join(pairs, ", "))
}

func (t tablespace) create(c *modules.Call, s server) (modules.Decision, error) {
	statement := "CREATE TABLESPACE " + identifier(t.Name) + clause("OWNER", identifier, t.Owner) + " LOCATION " + literal(t.Directory) + optionList("WITH", t.Options)
	return s.pending(c, change{statements: []string{statement}, predicted: "Tablespace " + t.Name + " is set to be created",
		done: "The tablespace " + t.Name + " has been created", failure: "Failed to create tablespace " + t.Name, changes: modules.MapOf(t.Name, "Present")})
}

type tablespaceChange struct {
	NewName     string       `salt:"new_name" help:"Its new name."`
	NewOwner    string       `salt:"new_owner" help:"Its new owner."`
	SetOption   *modules.Map `salt:"set_option" help:"Options to set."`
	ResetOption string       `salt:"reset_option" help:"An option to reset."`
}

func (t tablespaceChange) statements(name string) []string {
	var statements []string
	for _, action := range []string{clause("OWNER TO", identifier, t.NewOwner), optionList("SET", t.SetOption),
		clause("RESET", func(option string) string { return "(" + identifier(option) + ")" }, t.ResetOption), clause("RENAME TO", identifier, t.NewName)} {
		statements = append(statements, client.If(action != "", "ALTER TABLESPACE "+identifier(name)+action)...)
	}
	return atomically(statements...)
}

type tablespaceArgs struct {
	tablespace
	stateServer
}

func tablespacePresent(ctx context.Context, c *modules.Call, a tablespaceArgs) (modules.Decision, error) {
	found, err := tablespaces.find(ctx, c, a.server(), a.Name)
	switch {
	case err != nil:
		return modules.Decision{}, err
	case found == nil:
		return a.create(c, a.server())
	case path.Clean(found["Location"]) != path.Clean(a.Directory):
		return modules.Decision{}, fmt.Errorf("Tablespace %s is not at the right location. It is in %s, and can be moved only by dropping it.", a.Name, found["Location"])
	}
	alter, changes, what := tablespaceChange{SetOption: modules.MapOf()}, modules.MapOf(), ""
	if differs(a.Owner, found["Owner"]) {
		alter.NewOwner, what = a.Owner, "owner"
		changes.Set("owner", a.Owner)
	}
	has := client.Items(strings.Trim(found["Opts"], "{}"))
	for name, v := range a.Options.All() {
		if !slices.Contains(has, value.Str(name)+"="+value.Str(v)) {
			what = "opts"
			alter.SetOption.Set(name, v)
			changes.Set("options", alter.SetOption)
		}
	}
	subject := "Tablespace " + a.Name
	if what == "" {
		return decide.Settled("%s is already present", subject)
	}
	return a.server().pending(c, change{statements: alter.statements(a.Name), predicted: subject + " " + what + " to be altered",
		done: subject + " " + what + " changed", failure: subject + " failed to be altered", changes: modules.MapOf(a.Name, changes)})
}

func tablespaceAbsent(ctx context.Context, c *modules.Call, s server, name string) (modules.Decision, error) {
	return tablespaces.absent(ctx, c, s, name, "DROP TABLESPACE "+identifier(name))
}

func registerTablespaces(r *modules.Registry) {
	addState(r, "tablespace.present", "Makes sure that a tablespace exists, with its owner and options.", tablespacePresent)
	addState(r, "tablespace.absent", "Makes sure that a tablespace does not exist.", func(ctx context.Context, c *modules.Call, a stateArgs) (modules.Decision, error) {
		return tablespaceAbsent(ctx, c, a.server(), a.Name)
	})
	addFunction(r, "tablespace_list", "Returns all tablespaces.", func(ctx context.Context, c *modules.Call, s server) (modules.Value, error) {
		return tablespaces.all(ctx, c, s, false)
	})
	addFunction(r, "tablespace_exists", "Tells whether a tablespace exists.", tablespaces.exists)
	addChange(r, "tablespace_create", "Creates a tablespace.", func(_ context.Context, c *modules.Call, a struct {
		tablespace
		server
	}) (modules.Decision, error) {
		return a.create(c, a.server)
	})
	addFunction(r, "tablespace_alter", "Changes a tablespace's name, owner or options.", func(ctx context.Context, c *modules.Call, a struct {
		functionArgs
		tablespaceChange
	}) (modules.Value, error) {
		return true, a.execute(ctx, c, "Tablespace "+a.Name+" failed to be altered", a.statements(a.Name)...)
	})
	addChange(r, "tablespace_remove", "Removes a tablespace. Returns false if it does not exist.", func(ctx context.Context, c *modules.Call, a functionArgs) (modules.Decision, error) {
		return tablespaceAbsent(ctx, c, a.server, a.Name)
	})
}
