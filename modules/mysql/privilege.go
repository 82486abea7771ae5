package mysql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// privilege is one on a whole target, or on one of its columns.
type privilege struct{ name, column string }

const (
	allPrivileges = "ALL PRIVILEGES"
	grantOption   = "GRANT OPTION"
	usage         = "USAGE" // which every account has
)

func (p privilege) sql() string {
	if p.column == "" {
		return p.name
	}
	return p.name + " (" + identifier(p.column) + ")"
}

// MariaDB prints some privileges by newer names.
var privilegeAliases = map[string]string{"ALL": allPrivileges, "BINLOG MONITOR": "REPLICATION CLIENT",
	"REPLICATION REPLICA": "REPLICATION SLAVE", "REPLICA MONITOR": "SLAVE MONITOR"}

const namePattern = "(?:`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\"|[^`\"'\\s,().]+)"

var (
	privilegePattern = `([A-Za-z_][A-Za-z0-9_ ]*?)\s*(?:\(\s*(` + namePattern + `(?:\s*,\s*` + namePattern + `)*)\s*\))?`
	onePrivilege     = regexp.MustCompile(`^\s*` + privilegePattern + `\s*(?:,|$)`)
	oneName          = regexp.MustCompile(namePattern)
	targetPattern    = `(` + namePattern + `)\.(` + namePattern + `)`
	wholeTarget      = regexp.MustCompile(`^` + targetPattern + `$`)
	grantLine        = regexp.MustCompile("^GRANT ((?:`[^`]*`|\"[^\"]*\"|[^`\"])+?) ON " + targetPattern + " TO (.*)$")
	// quoted is an account's name, or a certificate's subject, in which any words may stand.
	quoted = regexp.MustCompile("`[^`]*`|\"[^\"]*\"|'[^']*'")
)

func unquote(name string) string {
	if quote := name[:1]; quote == "`" || quote == `"` {
		return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
	}
	return name
}

// parsePrivileges reads a list such as "select (a, b), lock tables". A privilege's name cannot be quoted,
// so it is held to plain words, of which none would end the list.
func parsePrivileges(list string) ([]privilege, error) {
	var privileges []privilege
	for rest := list; rest != "" || privileges == nil; {
		match := onePrivilege.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("Invalid grant : '%s'", list)
		}
		rest = rest[len(match[0]):]
		words := strings.Fields(strings.ToUpper(match[1]))
		if slices.ContainsFunc(words, func(word string) bool { return word == "ON" || word == "TO" || word == "FROM" }) {
			return nil, fmt.Errorf("Invalid grant : '%s'", list)
		}
		name := strings.Join(words, " ")
		name = cmp.Or(privilegeAliases[name], name)
		if match[2] == "" {
			privileges = append(privileges, privilege{name: name})
		}
		for _, column := range oneName.FindAllString(match[2], -1) {
			privileges = append(privileges, privilege{name, strings.ToLower(unquote(column))})
		}
	}
	return privileges, nil
}

// target is what a grant is on. Either part may be "*". For a whole database, the name is a pattern as in LIKE.
type target struct{ database, table string }

// parseTarget reads "db.table". With escape the parts are names; without, they are written as in SQL, with %% for % as Salt needs.
func parseTarget(text string, escape bool) (target, error) {
	if match := wholeTarget.FindStringSubmatch(strings.ReplaceAll(text, "%%", "%")); !escape && match != nil {
		return target{unquote(match[1]), unquote(match[2])}, nil
	}
	dot := strings.LastIndex(text, ".")
	if !escape || dot < 1 || dot == len(text)-1 {
		return target{}, fmt.Errorf("database must be like app.* or app.table, not %.80q", text)
	}
	t := target{text[:dot], text[dot+1:]}
	if t.table == "*" {
		t.database = strings.NewReplacer(`\`, `\\`, "_", `\_`).Replace(t.database)
	}
	return t, nil
}

func (t target) sql() string {
	part := func(name string) string {
		if name == "*" {
			return name
		}
		return identifier(name)
	}
	return part(t.database) + "." + part(t.table)
}

// same takes a_b for a\_b, as Salt does: people grant by hand without the backslash.
func (t target) same(other target) bool {
	return t.table == other.table && strings.ReplaceAll(t.database, `\_`, "_") == strings.ReplaceAll(other.database, `\_`, "_")
}

// grant is a line of SHOW GRANTS.
type grant struct {
	target     target
	privileges []privilege
}

// parseGrants leaves out the lines about roles, routines and proxies.
func parseGrants(lines []string) ([]grant, error) {
	var grants []grant
	for _, line := range lines {
		match := grantLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		privileges, err := parsePrivileges(match[1])
		if err != nil {
			return nil, fmt.Errorf("Cannot read the server's grants: %w", err)
		}
		if strings.Contains(quoted.ReplaceAllString(match[4], ""), "WITH GRANT OPTION") {
			privileges = append(privileges, privilege{name: grantOption})
		}
		grants = append(grants, grant{target{unquote(match[2]), unquote(match[3])}, privileges})
	}
	return grants, nil
}

// staticPrivileges is how MySQL 8 prints ALL PRIVILEGES on *.*, beside the dynamic ones, which depend on its plugins.
var staticPrivileges = strings.Split("SELECT,INSERT,UPDATE,DELETE,CREATE,DROP,RELOAD,SHUTDOWN,PROCESS,FILE,REFERENCES,INDEX,ALTER,SHOW DATABASES,SUPER,"+
	"CREATE TEMPORARY TABLES,LOCK TABLES,EXECUTE,REPLICATION SLAVE,REPLICATION CLIENT,CREATE VIEW,SHOW VIEW,CREATE ROUTINE,ALTER ROUTINE,CREATE USER,"+
	"EVENT,TRIGGER,CREATE TABLESPACE,CREATE ROLE,DROP ROLE", ",")

// covers reports whether the privileges that are held on a target include the wanted one.
func covers(held []privilege, wanted privilege) bool {
	has := func(name string) bool { return slices.Contains(held, privilege{name: name}) }
	switch {
	case wanted.name == usage || slices.Contains(held, wanted) || has(wanted.name):
		return true
	case wanted.name == allPrivileges:
		return !slices.ContainsFunc(staticPrivileges, func(name string) bool { return !has(name) })
	}
	return wanted.name != grantOption && has(allPrivileges)
}
