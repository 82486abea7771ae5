//go:build servers

package servertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

// psql defines sh functions: sql QUERY [DATABASE], is QUERY ANSWER [DATABASE], and login ROLE PASSWORD.
const psql = `cd /; sql() { runuser -u postgres -- psql -XAtqc "$1" "${2-postgres}"; }
is() { test "$(sql "$1" "${3-postgres}")" = "$2" || { echo "not $2: $1"; false; }; }
login() { PGUSER=$1 PGPASSWORD=$2 psql -XAtwh 127.0.0.1 -c 'SELECT current_user' postgres; }
`

const postgresStates = `
readers: postgres_group.present
app:
  postgres_user.present: [password: "it's \\ secret", createdb: true, groups: readers, valid_until: '2099-01-02', require: [readers]]
legacy: {postgres_user.present: [password: legacy-pass, encrypted: true, login: false]}
gone: postgres_user.absent
fast: {postgres_tablespace.present: [directory: /srv/fast, owner: app, options: {seq_page_cost: 1.5}, require: [app]]}
shop: {postgres_database.present: [owner: app, encoding: utf-8, template: template0, tablespace: fast, require: [fast]]}
old: postgres_database.absent
handed: {postgres_database.present: [owner: app, owner_recurse: true]}
sales: {postgres_schema.present: [dbname: shop, owner: app, require: [shop]]}
junk: {postgres_schema.absent: [dbname: handed]}
hstore: {postgres_extension.present: [maintenance_db: shop, schema: sales, ext_version: '1.8', require: [sales]]}
citext: {postgres_extension.absent: [maintenance_db: handed]}
tables: {postgres_privileges.present: [name: readers, object_name: ALL, object_type: table, privileges: [SELECT], maintenance_db: handed]}
sequence: {postgres_privileges.present: [name: legacy, object_name: s, object_type: sequence, privileges: [ALL], grant_option: true, maintenance_db: handed]}
function: {postgres_privileges.absent: [name: public, object_name: f(int), object_type: function, privileges: [EXECUTE], maintenance_db: handed]}
private: {postgres_privileges.absent: [name: PUBLIC, object_name: handed, object_type: database, privileges: [connect, create]]}
member: {postgres_privileges.present: [name: legacy, object_name: readers, object_type: group, grant_option: true]}
`

func TestPostgres(t *testing.T) {
	p := serving(t, "postgresql@17-main")

	t.Run("lifecycle through sudo", func(t *testing.T) {
		calls := record(t, p, "psql")
		passes := plantest.New(t, fleet).AsSudo().Lifecycle(t, plantest.Lifecycle{
			Setup: psql + `install -d -o postgres /srv/fast; sql 'CREATE ROLE gone'; sql 'CREATE DATABASE old'; sql 'CREATE DATABASE handed'
				sql 'CREATE TABLE t (id serial); CREATE SEQUENCE s; CREATE SCHEMA junk; CREATE EXTENSION citext; CREATE FUNCTION f(int) RETURNS int RETURN 1' handed`,
			SLS: postgresStates,
			Verify: psql + `login app "it's \\ secret"
				is "SELECT rolcreatedb, rolvaliduntil::date, pg_has_role(oid, 'readers', 'member') FROM pg_roles WHERE rolname = 'app'" 't|2099-01-02|t'
				is "SELECT rolcanlogin, rolpassword = 'md5' || md5('legacy-passlegacy') FROM pg_authid WHERE rolname = 'legacy'" 'f|t'
				is "SELECT spcoptions, spcowner::regrole FROM pg_tablespace WHERE spcname = 'fast'" '{seq_page_cost=1.5}|app'
				is "SELECT string_agg(datname, ' ' ORDER BY datname) FROM pg_database WHERE datname = 'old' OR datdba = 'app'::regrole" 'handed shop'
				is "SELECT extnamespace::regnamespace, extversion FROM pg_extension WHERE extname = 'hstore'" 'sales|1.8' shop
				is "SELECT to_regrole('gone'), to_regnamespace('junk'), to_regtype('citext'), relowner::regrole FROM pg_class WHERE relname = 't'" '|||app' handed
				is "SELECT bool_and(has_table_privilege('readers', tablename::text, 'SELECT')) FROM pg_tables WHERE schemaname = 'public'" t handed
				is "SELECT has_sequence_privilege('legacy', 's', 'UPDATE WITH GRANT OPTION'), has_function_privilege('legacy', 'f(int)', 'EXECUTE'),
					has_database_privilege('legacy', 'handed', 'CONNECT'), pg_has_role('legacy', 'readers', 'MEMBER WITH ADMIN OPTION')" 't|f|f|t' handed`,
			Drift: psql + `sql "ALTER ROLE app NOCREATEDB PASSWORD 'other'; REVOKE readers FROM app; ALTER TABLESPACE fast RESET (seq_page_cost)"
				sql 'CREATE TABLE u ()' handed; sql "DROP EXTENSION hstore; CREATE EXTENSION hstore VERSION '1.4'" shop`,
		})
		statetest.Changes(t, passes.Applied, map[string]string{"app": "{'app': 'Present'}", "old": "{'old': 'Absent'}",
			"handed": "{'handed': 'Parameters changed'}", "hstore": "{'hstore': 'Installed'}", "tables": "{'readers': 'Present'}"})
		statetest.Changes(t, passes.Mended, map[string]string{"app": "{'app': {'createdb': True, 'password': True, 'groups': ['readers']}}",
			"fast": "{'fast': {'options': {'seq_page_cost': 1.5}}}", "hstore": "{'hstore': 'Upgraded'}", "legacy": "{}"})
		calls()
		p.With(t).Apply(postgresStates)
		if got := calls(); len(got) != 3 {
			t.Errorf("settled states in three databases ran psql %d times", len(got))
		}
	})

	t.Run("a password is in no argument", func(t *testing.T) {
		p, calls := p.With(t), record(t, p, "psql")
		p.Sh(psql + `sql "CREATE ROLE boss LOGIN CREATEROLE PASSWORD 'boss-pass'"`)
		calls()
		states := p.Apply(`worker: {postgres_user.present: [password: "pâss\u00a0ﬁ", refresh_password: true, db_host: 127.0.0.1, db_user: boss, db_password: boss-pass]}`)
		if got := strings.Join(calls(), "\n"); len(states.Changed()) != 1 || got == "" || strings.Contains(got, "boss") || strings.Contains(got, "worker") {
			t.Errorf("psql was run as\n%s\nfor%v", got, states)
		}
		p.Sh(psql + "login worker 'pâss\u00a0ﬁ'")
	})

	t.Run("refusals", func(t *testing.T) {
		statetest.Refused(t, p.With(t).Apply(`
down: {postgres_user.absent: [db_port: 1]}
denied: {postgres_database.absent: [db_host: 127.0.0.1, db_user: postgres, db_password: wrong-one]}
when: {postgres_user.present: [valid_until: someday]}
half: {postgres_user.present: [groups: [nobody]]}
postgres: {postgres_database.present: [encoding: LATIN2]}
nothing: {postgres_extension.present: []}
table: {postgres_privileges.present: [name: public, object_name: missing, object_type: table, privileges: [SELECT]]}
function: {postgres_privileges.present: [name: public, object_name: missing(), object_type: function, privileges: [EXECUTE]]}
`), map[string]string{"down": "Is the server running", "denied": "authentication failed", "when": "invalid input syntax", "half": `role "nobody" does not exist`,
			"postgres": "wrong parameters", "nothing": "is not available", "table": "does not exist", "function": "had no effect"})
		p.With(t).Sh(psql + `is "SELECT to_regrole('half')" ''`)
	})

	t.Run("functions", func(t *testing.T) {
		statetest.Calls(t, p, [][]string{
			{"postgres.user_create", "fn", "connlimit=3", "True"},
			{"postgres.user_create", "fn", "False"},
			{"postgres.user_update", "fn", "rolepassword=fn-password", "True"},
			{"postgres.db_create", "fn", "owner=fn", "True"},
			{"postgres.db_exists", "fn", "True"},
			{"postgres.schema_get", "fn", "public", "{'owner': 'pg_database_owner', 'acl': '{pg_database_owner=UC/pg_database_owner,=U/pg_database_owner}'}"},
			{"postgres.privileges_list", "fn", "database", "{'public': {'TEMPORARY': False, 'CONNECT': False}, 'fn': {'CREATE': False, 'TEMPORARY': False, 'CONNECT': False}}"},
			{"postgres.psql_query", `SELECT 'a,"b' AS x, rolconnlimit FROM pg_roles WHERE rolname = 'fn';`, `[{'x': 'a,"b', 'rolconnlimit': '3'}]`},
			{"postgres.psql_query", "SELECT 1 AS one", "write=true", "[{'one': '1'}]"},
			{"postgres.is_available_extension", "hstore", "True"},
			{"postgres.db_remove", "fn", "True"},
			{"postgres.user_remove", "fn", "True"},
			{"postgres.role_get", "fn", "None"},
		}...)
	})

	t.Run("clusters", func(t *testing.T) {
		p.Lifecycle(t, plantest.Lifecycle{
			Setup: "mkdir -p /etc/postgresql/17/stale /srv/stale; printf \"data_directory = '/srv/stale'\\nport = 5500\\n\" >/etc/postgresql/17/stale/postgresql.conf; chown -R postgres: /srv/stale /etc/postgresql/17/stale",
			SLS: `
second: {postgres_cluster.present: [version: 17, port: 5440, data_checksums: true]}
stale: {postgres_cluster.absent: [version: 17]}
/var/lib/postgresql/own: {postgres_initdb.present: [password: own-password, auth: scram-sha-256]}`,
			Flags:  []string{"--pillar", `{"postgres.bins_dir": "/usr/lib/postgresql/17/bin"}`},
			Verify: "pg_lsclusters | grep 'second *5440'; test ! -e /etc/postgresql/17/stale; grep '^local.*scram' /var/lib/postgresql/own/pg_hba.conf",
		})
	})

	t.Run("awkward text", func(t *testing.T) {
		accepted := statetest.ApplyAwkward(t, p, 10, "postgres_user.present", func(i int, text string) statetest.Args {
			return statetest.Args{"name": fmt.Sprint(text, i), "password": text + `\'` + text}
		})
		for i, text := range accepted {
			p.With(t).Sh(psql + "login " + shell.Join(fmt.Sprint(text, i), text+`\'`+text))
		}
	})
}
