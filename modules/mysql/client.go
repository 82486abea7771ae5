package mysql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// server says how to connect.
type server struct {
	Address      string `salt:"connection_host" help:"The server. The default is this host, through its socket."`
	Login        string `salt:"connection_user" help:"The user to log in as."`
	Pass         string `salt:"connection_pass,secret" help:"The password to log in with."`
	Port         string `salt:"connection_port" help:"The server's port."`
	DB           string `salt:"connection_db" help:"The database to start in."`
	Socket       string `salt:"connection_unix_socket" help:"The server's socket."`
	DefaultFile  string `salt:"connection_default_file" help:"An option file with these settings, such as /etc/mysql/debian.cnf."`
	DefaultGroup string `salt:"connection_default_group" help:"The group of that file. Only client, mysql and names that begin with either can be read."`
	Charset      string `salt:"connection_charset" help:"The character set of your own queries. The default is utf8mb4."`
}

var errNotText = errors.New("MySQL takes no NUL byte here, and no text that is not UTF-8")

// withDefaults adds the settings from pillar, which Salt leaves out beside an option file.
func (s server) withDefaults(ctx context.Context, c *modules.Call) (server, error) {
	if s.DefaultFile == "" {
		if err := client.Defaults(ctx, c, map[string]*string{"mysql.host": &s.Address, "mysql.user": &s.Login, "mysql.pass": &s.Pass,
			"mysql.port": &s.Port, "mysql.db": &s.DB, "mysql.unix_socket": &s.Socket, "mysql.default_file": &s.DefaultFile,
			"mysql.default_group": &s.DefaultGroup, "mysql.charset": &s.Charset}); err != nil {
			return s, err
		}
	}
	if !sendable(s.Address + s.Login + s.Pass + s.Port + s.DB + s.Socket + s.DefaultFile + s.Charset) {
		return s, errNotText
	}
	if s.DefaultGroup != "" && !readableGroup.MatchString(s.DefaultGroup) {
		return s, fmt.Errorf("The client cannot read the group %q: its name must begin with client or mysql", s.DefaultGroup)
	}
	return s, decide.OneLine("connection_default_file", s.DefaultFile, "")
}

var readableGroup = regexp.MustCompile(`^(?:client|mysql)([\w-]*)$`)

// script runs the client on what some sh prints. Without a user, password or option file, the client reads its usual files.
func (s server) script(statements string, options ...string) string {
	var settings, suffix, check string
	var words []string
	if group := readableGroup.FindStringSubmatch(s.DefaultGroup); group != nil && group[1] != "" {
		suffix = "--defaults-group-suffix=" + group[1]
	}
	if s.DefaultFile != "" {
		// The client passes over an included file that it cannot read.
		check = fmt.Sprintf("[ -r %s ] || { printf 'Cannot read %%s\\n' %[1]s >&2; exit %d; }\n", shell.Quote(s.DefaultFile), client.Unavailable)
		settings = "!include " + s.DefaultFile + "\n"
	}
	if s.Login+s.Pass+s.DefaultFile != "" {
		words = []string{"--defaults-file=/dev/fd/3"}
		settings += "[client]\n" + setting("user", s.Login) + setting("password", s.Pass)
	}
	words = append(words, client.If(suffix != "", suffix)...)
	for _, option := range [][2]string{{"host", s.Address}, {"port", s.Port}, {"socket", s.Socket}, {"default-character-set", cmp.Or(s.Charset, "utf8mb4")}} {
		words = append(words, client.If(option[1] != "", "--"+option[0]+"="+option[1])...)
	}
	// --binary-mode turns off the client's own commands, such as "system".
	words = slices.Concat(words, []string{"--batch", "--binary-mode", "--column-names", "--skip-table", "--connect-timeout=30"}, options)
	return check + shell.Function("settings", shell.Printf([]byte(settings))) + shell.Function("statements", statements) + shell.Args(words...) + clientScript.String()
}

// hideHashes keeps the hashes that MariaDB's SHOW GRANTS prints on the host.
const hideHashes = `sed -e "/^GRANT .* IDENTIFIED /s/ PASSWORD '[^']*'/ PASSWORD ''/" -e "/^GRANT .* IDENTIFIED /s/ USING '[^']*'/ USING ''/g"`

// Under another delimiter two statements are sent as one, so that the second runs only if the first succeeded.
var queryKind = &modules.ProbeKind{Name: "mysql.query", Split: client.Split, Script: client.Sessions(func(encoded string, queries []string) string {
	var s server
	_ = json.Unmarshal([]byte(encoded), &s) // ask has encoded it
	var input strings.Builder
	input.WriteString(keepBackslashes + "DELIMITER //\n")
	for _, query := range queries {
		fmt.Fprintf(&input, "SELECT '%s' AS ''//\n%s; SELECT '%s' AS ''//\n", client.Begin, query, client.OK)
	}
	return "{ " + s.script(shell.Printf([]byte(input.String())), "--force", "--unbuffered") + "} 2>&1 | " + hideHashes
}).Script}

// ask answers queries of this package, which only read. Each answer is read with tableOf.
func (s server) ask(ctx context.Context, c *modules.Call, queries ...string) ([]modules.Output, error) {
	s, err := s.withDefaults(ctx, c)
	if err != nil {
		return nil, err
	}
	s.DB, s.Charset = "", ""
	encoded, err := json.Marshal(s)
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
	return c.Host.Look(ctx, probes...)
}

var errorLine = regexp.MustCompile(`(?m)^(ERROR \d+(?: \(\w+\))?)(?: at line \d+)?(: .*)$`)

// onlyErrors drops what else the client says of a failure. MariaDB's repeats the statement, with any password in it.
func onlyErrors(out modules.Output) modules.Output {
	if found := errorLine.FindAllStringSubmatch(out.Stderr, -1); found != nil {
		last := found[len(found)-1]
		out.Stderr = last[1] + last[2]
	}
	return out
}

func tableOf(answer modules.Output) (client.Table, error) {
	text, err := client.Text(onlyErrors(answer))
	if err != nil {
		return client.Table{}, fmt.Errorf("Cannot query MySQL: %w", err)
	}
	return client.NewTable(parseBatch(text))
}

func (s server) table(ctx context.Context, c *modules.Call, query string) (client.Table, error) {
	answers, err := s.ask(ctx, c, query)
	if err != nil {
		return client.Table{}, err
	}
	return tableOf(answers[0])
}

// run runs the client until a statement fails, and returns what it printed.
func (s server) run(ctx context.Context, c *modules.Call, failure, statements string, options ...string) (string, error) {
	out, err := c.Host.Act(ctx, modules.Action{Name: "mysql", Script: s.script(statements, options...), Quiet: true})
	if err != nil {
		return "", err
	}
	text, err := client.Text(onlyErrors(out))
	if err != nil {
		return "", modules.Failf("%s (%w)", failure, err)
	}
	return text, nil
}

// execute runs statements of this package.
func (s server) execute(ctx context.Context, c *modules.Call, failure string, statements ...string) error {
	_, err := s.printed(ctx, c, failure, statements...)
	return err
}

// printed is execute for a caller that reads the result.
func (s server) printed(ctx context.Context, c *modules.Call, failure string, statements ...string) (string, error) {
	s, err := s.withDefaults(ctx, c)
	if err != nil {
		return "", err
	}
	input := keepBackslashes + strings.Join(statements, ";\n") + ";\n"
	if s.Charset = ""; !sendable(input) {
		return "", errNotText
	}
	return s.run(ctx, c, failure, shell.Printf([]byte(input)))
}
