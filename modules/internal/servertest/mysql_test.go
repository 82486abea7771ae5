//go:build servers

package servertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

// mariadb defines sh functions: sql QUERY, has USER TEXT (among its grants), and login USER PASSWORD.
const mariadb = `sql() { mariadb -NBre "$1"; }
has() { sql "SHOW GRANTS FOR $1" | tr -d '\140' | grep -F -- "$2"; }
login() { MYSQL_PWD=$2 mariadb --user="$1" -e 'DO 1'; }
`

const mysqlStates = `
my_shop: {mysql_database.present: [character_set: utf8, collate: utf8_bin]}
old: mysql_database.absent
app: {mysql_user.present: [password: "it's \\ secret"]}
hashed: {mysql_user.present: [host: '%', password_hash: '*6C8989366EAF75BB670AD8EA7A7FC1176A95CEF4']}
ops: {mysql_user.present: [unix_socket: true]}
open: {mysql_user.present: [allow_passwordless: true]}
anonymous: {mysql_user.absent: [name: '']}
all: {mysql_grants.present: [grant: all, database: my_shop.*, user: app, grant_option: true]}
columns: {mysql_grants.present: [grant: 'select (A, b), insert', database: kept.t, user: app]}
global: {mysql_grants.present: [grant: 'replication client,process', database: '*.*', user: hashed, host: '%', ssl_option: [SSL: true, SUBJECT: /CN=x]]}
pattern: {mysql_grants.present: [grant: select, database: "\x60a\\_%%\x60.*", escape: false, user: open]}
only: {mysql_grants.present: [grant: update, database: kept.*, user: wide, revoke_first: true]}
less: {mysql_grants.absent: [grant: 'drop, alter', database: '*.*', user: wide]}
`

func TestMySQL(t *testing.T) {
	p := serving(t, "mariadb")

	t.Run("lifecycle through sudo", func(t *testing.T) {
		calls := record(t, p, "mariadb")
		passes := plantest.New(t, fleet).AsSudo().Lifecycle(t, plantest.Lifecycle{
			Setup: mariadb + `sql "CREATE DATABASE old; CREATE DATABASE kept; CREATE TABLE kept.t (a int, b int); CREATE USER ''@localhost, wide@localhost;
				GRANT DROP, RELOAD ON *.* TO wide@localhost; GRANT DELETE ON kept.* TO wide@localhost WITH GRANT OPTION"`,
			SLS: mysqlStates,
			Verify: mariadb + `login app "it's \\ secret"; login open ''; runuser -u ops -- mariadb -e 'DO 1'
				sql 'SHOW CREATE DATABASE my_shop' | grep utf8mb3_bin; test -z "$(sql "SHOW DATABASES LIKE 'old'; SELECT 1 FROM mysql.user WHERE User = ''")"
				has app@localhost 'ALL PRIVILEGES ON my\_shop.* TO app@localhost WITH GRANT OPTION'; has app@localhost 'INSERT ON kept.t'
				has hashed "PROCESS, BINLOG MONITOR ON *.* TO hashed@% IDENTIFIED BY PASSWORD '*6C8989366EAF75BB670AD8EA7A7FC1176A95CEF4' REQUIRE SUBJECT '/CN=x'"
				has open@localhost 'SELECT ON a\_%.*'; has wide@localhost 'GRANT RELOAD ON *.*'; has wide@localhost 'GRANT UPDATE ON kept.*' | grep -v OPTION`,
			Drift: mariadb + `sql "ALTER USER app@localhost IDENTIFIED BY 'x'; ALTER DATABASE my_shop CHARACTER SET latin1; ALTER USER hashed REQUIRE NONE;
				REVOKE SELECT (b) ON kept.t FROM app@localhost; ALTER USER ops@localhost IDENTIFIED BY 'y'"`,
		})
		statetest.Changes(t, passes.Applied, map[string]string{"app": "{'app': 'Present'}", "old": "{'old': 'Absent'}", "less": "{'less': 'Absent'}"})
		statetest.Changes(t, passes.Mended, map[string]string{"app": "{'app': 'Updated'}", "all": "{}", "columns": "{'columns': 'Present'}",
			"my_shop": "{'collate': {'before': 'latin1_swedish_ci', 'now': 'utf8mb3_bin'}, 'character_set': {'before': 'latin1', 'now': 'utf8mb3'}}"})
		calls()
		p.With(t).Apply(mysqlStates)
		if got := calls(); len(got) != 1 {
			t.Errorf("settled states ran the client %d times", len(got))
		}
	})

	t.Run("a login changes its own password, which is in no argument", func(t *testing.T) {
		p, calls := p.With(t), record(t, p, "mariadb")
		p.Sh(mariadb + `sql "GRANT ALL ON *.* TO boss@localhost IDENTIFIED BY 'first-pass'"`)
		calls()
		const sls = `boss: {mysql_user.present: [password: 'second # "pass\', connection_user: boss, connection_pass: first-pass]}`
		first, second := p.Apply(sls), p.Apply(sls)
		if len(first.Changed()) != 1 || len(second.Changed())+len(second.Failed()) != 0 {
			t.Errorf("got%v\nand then%v", first, second)
		}
		if got := strings.Join(calls(), "\n"); got == "" || strings.Contains(got, "boss") || strings.Contains(got, "pass") {
			t.Errorf("the client was run as\n%s", got)
		}
	})

	t.Run("an account keeps a plugin that takes passwords", func(t *testing.T) {
		p := p.With(t)
		p.Sh(mariadb + `sql "INSTALL SONAME 'auth_ed25519'; INSTALL SONAME 'auth_pam_v1'
			; CREATE USER curve@localhost IDENTIFIED VIA ed25519 USING PASSWORD('old-pass'), outside@localhost IDENTIFIED VIA pam"`)
		const sls = "curve: {mysql_user.present: [password: new-pass]}\noutside: {mysql_user.present: [password: new-pass]}"
		statetest.Changes(t, p.Apply(sls), map[string]string{"curve": "{}", "outside": "{'outside': 'Updated'}"})
		statetest.Calls(t, p, []string{"mysql.user_chpass", "curve", "password=new-pass", "True"})
		p.Sh(mariadb + `set -e; login outside new-pass; login curve new-pass; sql 'SHOW CREATE USER curve@localhost' | grep ed25519`)
	})

	t.Run("queries", func(t *testing.T) {
		p := p.With(t)
		p.Write("schema.sql", "CREATE TABLE IF NOT EXISTS n (v text);\nDELIMITER //\nCREATE PROCEDURE two() BEGIN INSERT INTO n VALUES ('<é>'); INSERT INTO n VALUES (NULL); END//\n")
		states := p.Apply(`
q: mysql_database.present
schema: {mysql_query.run_file: [database: q, query_file: 'salt://schema.sql']}
call: {mysql_query.run: [database: q, query: 'CALL two() -- twice']}
file: {mysql_query.run: [database: q, query: 'SELECT v FROM n;', output: /tmp/rows]}
again: {mysql_query.run: [database: q, query: 'DROP TABLE n', output: /tmp/rows, overwrite: false]}
grain: {mysql_query.run: [database: q, query: 'UPDATE n SET v = 1 WHERE v IS NULL', output: grain, grain: sql, key: update]}`)
		statetest.Changes(t, states, map[string]string{"schema": "{'query': 'Executed'}", "call": "{'query': 'Executed'}", "again": "{}",
			"file": "{'query': 'Executed. Output into /tmp/rows'}", "grain": "{'query': 'Executed. Output into grain: sql:update'}"})
		if got := p.Sh("cat /tmp/rows"); got != "v:<é>\nv:None" {
			t.Errorf("the file holds %q after%v", got, states)
		}
		statetest.Calls(t, p, []string{"grains.get", "sql:update:rows affected", "1"})
		result, _ := p.Exec("mysql.query", "q", "SELECT v, 'NULL' FROM n")
		rows, _ := value.Traverse(result, "results", ":")
		plantest.Want(t, rows, "[['<é>', 'NULL'], ['1', 'NULL']]")
	})

	t.Run("refusals", func(t *testing.T) {
		statetest.Refused(t, p.With(t).Apply(`
down: {mysql_user.absent: [connection_unix_socket: /run/none]}
denied: {mysql_database.absent: [connection_user: nobody, connection_pass: wrong-one]}
file: {mysql_database.absent: [connection_default_file: /none.cnf]}
bare: mysql_user.present
mysql: mysql_database.absent
stranger: {mysql_grants.present: [grant: select, database: a.*, user: stranger]}
unknown: {mysql_grants.present: [grant: fly, database: a.*, user: root]}
system: {mysql_query.run: [database: mysql, query: '\! touch /tmp/ran']}
`), map[string]string{"down": "Can't connect", "denied": "Access denied", "file": "Cannot read /none.cnf", "bare": "allow_passwordless", "mysql": "the server's own",
			"stranger": "no such account", "unknown": "ERROR 1064", "system": "ERROR"})
		p.With(t).Sh("test ! -e /tmp/ran")
	})

	t.Run("functions", func(t *testing.T) {
		p.With(t).Sh(`printf '[client_a]\nuser=fn\npassword=new-password\n' >/tmp/fn.cnf`)
		statetest.Calls(t, p, [][]string{
			{"mysql.user_create", "fn", "password=fn-password", "True"},
			{"mysql.user_create", "fn", "password=fn-password", "False"},
			{"mysql.user_chpass", "fn", "password=new-password", "True"},
			{"mysql.user_exists", "fn", "password=fn-password", "False"},
			{"mysql.db_create", "fn", "True"},
			{"mysql.grant_add", "select", "fn.*", "fn", "True"},
			{"mysql.user_grants", "fn", "['GRANT USAGE ON *.* TO `fn`@`localhost`', 'GRANT SELECT ON `fn`.* TO `fn`@`localhost`']"},
			{"mysql.db_list", "connection_default_file=/tmp/fn.cnf", "connection_default_group=client_a", "['fn', 'information_schema']"},
			{"mysql.db_tables", "fn", "[]"},
			{"mysql.grant_revoke", "all", "fn.*", "fn", "True"},
			{"mysql.grant_exists", "select", "fn.*", "fn", "False"},
			{"mysql.slave_lag", "-1"},
			{"mysql.db_optimize", "fn", "[]"},
			{"mysql.db_check", "mysql", "db", "[{'Table': 'mysql.db', 'Op': 'check', 'Msg_type': 'status', 'Msg_text': 'OK'}]"},
			{"mysql.plugin_add", "blackhole", "ha_blackhole.so", "True"},
			{"mysql.plugin_status", "blackhole", "'ACTIVE'"},
			{"mysql.plugin_remove", "blackhole", "True"},
			{"mysql.plugin_status", "blackhole", "''"},
		}...)
	})

	t.Run("awkward text, whatever the sql_mode", func(t *testing.T) {
		p := p.With(t)
		p.Sh(mariadb + `sql "SET GLOBAL sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'"`)
		accepted := statetest.ApplyAwkward(t, p, 12, "mysql_user.present", func(i int, text string) statetest.Args {
			return statetest.Args{"name": fmt.Sprint(i, text, "."), "password": text + `\'//` + text}
		})
		for i, text := range accepted {
			p.Sh(mariadb + "login " + shell.Join(fmt.Sprint(i, text, "."), text+`\'//`+text))
		}
		statetest.ApplyAwkward(t, p, 12, "mysql_database.present", func(i int, text string) statetest.Args { return statetest.Args{"name": fmt.Sprint(text, `\`, i)} })
		statetest.ApplyAwkward(t, p, 12, "mysql_grants.present", func(i int, text string) statetest.Args {
			return statetest.Args{"grant": "select", "database": fmt.Sprint(text, `\_`, i, ".*"), "user": fmt.Sprint(i, text, ".")}
		})
	})
}
