package postgres

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/runas"
)

// server says how to connect, by the names that functions use.
type server struct {
	Role     string `salt:"user" help:"The role to log in as."`
	Host     string `salt:"host" help:"The server, or the folder of its socket."`
	Port     string `salt:"port" help:"The server's port."`
	Database string `salt:"maintenance_db" help:"The database to connect to. The default is postgres."`
	Password string `salt:"password,secret" help:"The password to log in with."`
	RunAs    string `salt:"runas" help:"The system user that runs psql. The default is postgres, unless host names another machine."`
}

// connection is a server with the settings from pillar.
type connection struct {
	server
	BinDir string
}

func (s server) connection(ctx context.Context, c *modules.Call) (connection, error) {
	conn := connection{server: s}
	err := client.Defaults(ctx, c, map[string]*string{"postgres.user": &conn.Role, "postgres.host": &conn.Host, "postgres.port": &conn.Port,
		"postgres.maintenance_db": &conn.Database, "postgres.pass": &conn.Password, "postgres.bins_dir": &conn.BinDir})
	if conn.RunAs == "" && (conn.Host == "" || strings.HasPrefix(conn.Host, "/")) {
		conn.RunAs = "postgres"
	}
	conn.Database = cmp.Or(conn.Database, "postgres")
	if err == nil && !sendable(conn.Role+conn.Host+conn.Port+conn.Database+conn.Password+conn.RunAs+conn.BinDir) {
		err = errNotText
	}
	return conn, err
}

var errNotText = errors.New("PostgreSQL takes no NUL byte, and no text that is not UTF-8")

// extendPath is sh that lets the programs in postgres.bins_dir be found.
func extendPath(dir string) string {
	if dir == "" {
		return ""
	}
	return "PATH=$PATH:" + shell.Quote(dir) + "\n"
}

// script runs psql on some input. All that it is told goes through its environment or its input, so no other user can see it.
func (conn connection) script(input, options string) string {
	exports := "export PGCLIENTENCODING=UTF8 PGDATESTYLE=ISO,MDY PGCONNECT_TIMEOUT=30"
	for _, v := range [][2]string{{"PGUSER", conn.Role}, {"PGHOST", conn.Host}, {"PGPORT", conn.Port}, {"PGDATABASE", conn.Database}, {"PGPASSWORD", conn.Password}} {
		if v[1] != "" {
			exports += " " + v[0] + "=" + shell.Quote(v[1])
		}
	}
	input = "SET client_min_messages = error;\n" + input
	return runas.Script(runas.Options{User: conn.RunAs}, extendPath(conn.BinDir)+client.Need("psql")+exports+"\n"+
		shell.Printf([]byte(input))+" | psql --no-psqlrc --no-password --no-align --tuples-only --quiet"+options)
}

func asCSV(query string) string { return "COPY (" + query + "\n) TO STDOUT WITH CSV HEADER" }

// "\;" sends two statements as one, so that the second runs only if the first succeeded.
var queryKind = &modules.ProbeKind{Name: "postgres.query", Split: client.Split, Script: client.Sessions(func(encoded string, queries []string) string {
	var conn connection
	_ = json.Unmarshal([]byte(encoded), &conn) // tables has encoded it
	var input strings.Builder
	for _, query := range queries {
		fmt.Fprintf(&input, "SELECT %s;\n%s \\; SELECT %s;\n", literal("\n"+client.Begin), asCSV(query), literal("\n"+client.OK))
	}
	return conn.script(input.String(), "")
}).Script}

// tables answers queries of this package, which only read.
func (s server) tables(ctx context.Context, c *modules.Call, queries ...string) ([]client.Table, error) {
	conn, err := s.connection(ctx, c)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(conn)
	if err != nil {
		return nil, err
	}
	probes := make([]modules.Probe, len(queries))
	for i, query := range queries {
		if !sendable(query) {
			return nil, errNotText
		}
		probes[i] = modules.Probe{Kind: queryKind, Subject: client.Subject(string(encoded), query)}
	}
	answers, err := c.Host.Look(ctx, probes...)
	if err != nil {
		return nil, err
	}
	tables := make([]client.Table, len(answers))
	for i, answer := range answers {
		answer.Stderr = quotedStatement.ReplaceAllString(answer.Stderr, "")
		text, err := client.Text(answer)
		if err == nil {
			tables[i], err = parseCSV(text)
		}
		if err != nil {
			return nil, fmt.Errorf("Cannot query PostgreSQL: %w", err)
		}
	}
	return tables, nil
}

func (s server) table(ctx context.Context, c *modules.Call, query string) (client.Table, error) {
	tables, err := s.tables(ctx, c, query)
	if err != nil {
		return client.Table{}, err
	}
	return tables[0], nil
}

func parseCSV(text string) (client.Table, error) {
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		return client.Table{}, err
	}
	return client.NewTable(records)
}

// quotedStatement is where psql points at a fault. It may hold a password's hash.
var quotedStatement = regexp.MustCompile(`(?m)^LINE \d+: .*\n *\^$`)

// run runs statements until one fails, and returns what they printed.
func (s server) run(ctx context.Context, c *modules.Call, failure string, statements ...string) (string, error) {
	conn, err := s.connection(ctx, c)
	if err != nil {
		return "", err
	}
	input := strings.Join(statements, ";\n") + ";\n"
	if !sendable(input) {
		return "", errNotText
	}
	out, err := c.Host.Act(ctx, modules.Action{Name: "psql", Script: conn.script(input, " --set=ON_ERROR_STOP=1"), Quiet: true})
	if err != nil {
		return "", err
	}
	out.Stderr = quotedStatement.ReplaceAllString(out.Stderr, "")
	text, err := client.Text(out)
	if err != nil {
		return "", modules.Failf("%s: %w", failure, err)
	}
	return text, nil
}

func (s server) execute(ctx context.Context, c *modules.Call, failure string, statements ...string) error {
	_, err := s.run(ctx, c, failure, statements...)
	return err
}

// atomically puts statements in a transaction.
func atomically(statements ...string) []string {
	return append(append([]string{"BEGIN"}, statements...), "COMMIT")
}

type queryArgs struct {
	Query string `salt:"query,required" help:"One statement that returns rows."`
	server
	Write bool `salt:"write" help:"Run it in a transaction that may write, also where the default is to read only."`
}

func registerQueries(r *modules.Registry) {
	addFunction(r, "version", "Returns the server's version.", func(ctx context.Context, c *modules.Call, s server) (modules.Value, error) {
		table, err := s.table(ctx, c, "SELECT current_setting('server_version') AS version")
		return strings.Join(table.Column("version"), ""), err
	})
	addFunction(r, "psql_query", "Runs a query, and returns each row as a map of texts.", func(ctx context.Context, c *modules.Call, a queryArgs) (modules.Value, error) {
		statements := []string{generated("SELECT " + literal(asCSV(strings.TrimRight(a.Query, "; \t\r\n"))))}
		if a.Write {
			statements = atomically("SET TRANSACTION READ WRITE", statements[0])
		}
		text, err := a.run(ctx, c, "The query failed", statements...)
		if err != nil {
			return nil, err
		}
		table, err := parseCSV(text)
		return table.List(), err
	})
}
