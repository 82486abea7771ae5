package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

const versionQuery = "SELECT VERSION() AS version, (SELECT COUNT(*) FROM information_schema.PLUGINS" +
	" WHERE PLUGIN_NAME = '" + nativePlugin + "' AND PLUGIN_STATUS = 'ACTIVE') AS native"

type account struct{ user, host string }

func (a account) String() string { return a.user + "@" + a.host }

func (a account) sql() string { return literal(a.user) + "@" + literal(a.host) }

// query asks about the account, and whether it has this hash. Its answer has no hash.
// Only MariaDB runs what is in a comment that begins with M!, and its older versions keep the hash in Password.
func (a account) query(hash string) string {
	return "SELECT plugin, BINARY " + literal(hash) + " IN (authentication_string /*M!, Password*/) AS same," +
		" CONCAT(COALESCE(authentication_string, '') /*M!, Password*/) = '' AS blank, ssl_type, ssl_cipher, x509_issuer, x509_subject" + a.from()
}

func (a account) from() string {
	return " FROM mysql.user WHERE User = " + literal(a.user) + " AND Host = " + literal(strings.ToLower(a.host))
}

// rowOf returns the only row of an answer, or nil.
func rowOf(answer modules.Output) (client.Row, error) {
	table, err := tableOf(answer)
	if len(table.Rows) == 0 {
		return nil, err
	}
	return table.Rows[0], nil
}

type accountArgs struct {
	Name string `salt:"name,required,alias=user" help:"The user. An empty name is the anonymous user."`
	Host string `salt:"host" default:"localhost" help:"Where it connects from; % is anywhere."`
}

func (a accountArgs) account() account { return account{a.Name, a.Host} }

type accountNameArgs struct {
	accountArgs
	server
}

type userArgs struct {
	accountArgs
	Password     string `salt:"password,secret" help:"Its password."`
	Hash         string `salt:"password_hash,secret" help:"Its password's hash, if password is not given."`
	Passwordless bool   `salt:"allow_passwordless,alias=passwordless" help:"Let it have no password."`
	UnixSocket   bool   `salt:"unix_socket" help:"Let the system user of the same name in, through the socket, instead of asking for a password."`
	Plugin       string `salt:"auth_plugin" help:"How the password is checked. The default is the account's own, else mysql_native_password, else caching_sha2_password."`
	server
}

func (a userArgs) hasPassword() bool { return a.Password != "" || a.Hash != "" }

func (a userArgs) hash() string {
	if a.Password != "" {
		return nativeHash(a.Password)
	}
	return a.Hash
}

// userFacts is what the server says of an account. Its row is nil if there is none.
type userFacts struct {
	row     client.Row
	mariaDB bool
	plugin  string // for a new password
	server  server // that answered
}

func (a userArgs) factsFrom(ctx context.Context, c *modules.Call, s server) (userFacts, error) {
	// A salted hash can be compared only here.
	salted := "SELECT HEX(authentication_string) AS hash" + a.account().from() + " AND plugin = '" + sha2Plugin + "'"
	answers, err := s.ask(ctx, c, append([]string{versionQuery, a.account().query(a.hash())}, client.If(a.Password != "", salted)...)...)
	if err != nil {
		return userFacts{}, err
	}
	var rows [3]client.Row
	for i, answer := range answers {
		if rows[i], err = rowOf(answer); err != nil {
			return userFacts{}, err
		}
	}
	facts := userFacts{row: rows[1], mariaDB: strings.Contains(rows[0]["version"], "MariaDB"), server: s}
	if facts.row != nil && sha2Matches(a.Password, rows[2]["hash"]) {
		facts.row["same"] = "1"
	}
	facts.plugin = a.pluginFor(facts.row, rows[0]["native"] != "0")
	return facts, nil
}

// pluginFor chooses the plugin of a new password. An account keeps its own, unless that may take
// no password, as PAM does, or the server has dropped it, or the given hash is not of its kind.
func (a userArgs) pluginFor(row client.Row, hasNative bool) string {
	own := row["plugin"]
	takesPasswords := own == sha2Plugin || (own != "" && own != nativePlugin && !isSocket(own) && row["blank"] != "1")
	switch {
	case a.Plugin != "":
		return a.Plugin
	case a.Password == "" && nativeForm.MatchString(a.Hash):
		return nativePlugin
	case takesPasswords:
		return own
	case hasNative:
		return nativePlugin
	}
	return sha2Plugin
}

// facts tries the wanted password too if the state sets the login's own, since the old one works only once.
func (a userArgs) facts(ctx context.Context, c *modules.Call) (userFacts, error) {
	facts, err := a.factsFrom(ctx, c, a.server)
	if _, refused := errors.AsType[*modules.NotReadyError](err); !refused || a.Password == "" {
		return facts, err
	}
	s, defaultsErr := a.withDefaults(ctx, c)
	if defaultsErr != nil || cmp.Or(s.Login, "root") != a.Name || s.Pass == a.Password {
		return facts, err
	}
	s.Pass = a.Password
	return a.factsFrom(ctx, c, s)
}

// verdict says whether an account lets in whom it should.
type verdict int

const (
	wrong verdict = iota
	right
	unknown // its plugin's hashes cannot be compared
)

func (a userArgs) judge(row client.Row) verdict {
	plugin := cmp.Or(row["plugin"], nativePlugin)
	usesSocket := isSocket(plugin)
	holds := row["same"] == "1" && !usesSocket
	switch {
	case a.UnixSocket:
		holds = usesSocket
	case !a.hasPassword():
		holds = row["blank"] == "1"
	case a.Plugin != "" && a.Plugin != plugin:
		holds = false
	case a.Password != "" && plugin != nativePlugin && plugin != sha2Plugin && row["blank"] != "1" && !usesSocket:
		return unknown
	}
	if holds {
		return right
	}
	return wrong
}

func (a userArgs) identified(facts userFacts) string {
	plugin, mariaDB := facts.plugin, facts.mariaDB
	with := " IDENTIFIED WITH " + identifier(plugin)
	switch {
	case a.UnixSocket && mariaDB:
		return " IDENTIFIED WITH unix_socket"
	case a.UnixSocket:
		return " IDENTIFIED WITH auth_socket"
	case !a.hasPassword():
		return " IDENTIFIED BY ''"
	case plugin == nativePlugin || a.Password == "":
		return with + " AS " + literal(a.hash())
	case mariaDB:
		return with + " AS PASSWORD(" + literal(a.Password) + ")"
	}
	return with + " BY " + literal(a.Password)
}

func (a userArgs) check() error {
	if !a.hasPassword() && !a.Passwordless && !a.UnixSocket {
		return errors.New("Either password or password_hash must be specified, unless allow_passwordless is True")
	}
	if a.UnixSocket && a.Host != "localhost" {
		return errors.New("unix_socket works only for the host localhost")
	}
	return nil
}

// manner is what Salt's comments add about an account without a password.
func (a userArgs) manner() string {
	return strings.Join(append(client.If(a.Passwordless && !a.hasPassword(), " with passwordless login"), client.If(a.UnixSocket, " using unix_socket")...), "")
}

// write creates the account, or sets its password.
func (a userArgs) write(c *modules.Call, facts userFacts) (modules.Decision, error) {
	if err := a.check(); err != nil {
		return modules.Decision{}, err
	}
	who, ending := a.account().String(), " USER "+a.account().sql()+a.identified(facts)
	if facts.row == nil {
		return facts.server.pending(c, change{statements: []string{"CREATE" + ending}, predicted: "User " + who + " is set to be added" + a.manner(),
			done: "The user " + who + " has been added" + a.manner(), failure: "Failed to create user " + who, changes: modules.MapOf(a.Name, "Present")})
	}
	verb, past := "change", "changed"
	if !a.hasPassword() {
		verb, past = "clear", "cleared"
	}
	return facts.server.pending(c, change{statements: []string{"ALTER" + ending}, predicted: "Password for user " + who + " is set to be " + past,
		done: "Password for user " + who + " has been " + past, failure: "Failed to " + verb + " password for user " + who, changes: modules.MapOf(a.Name, "Updated")})
}

func userPresent(ctx context.Context, c *modules.Call, a userArgs) (modules.Decision, error) {
	if err := a.check(); err != nil {
		return modules.Decision{}, err
	}
	facts, err := a.facts(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	present := fmt.Sprintf("User %s is already present", a.account())
	switch verdict := a.judge(facts.row); {
	case facts.row == nil || verdict == wrong:
		return a.write(c, facts)
	case verdict == unknown:
		return modules.Decision{Outcome: modules.Outcome{Comment: present + ". Unable to verify password.", Warnings: []string{
			fmt.Sprintf("The password of %s was not checked, because the hashes of %s cannot be compared. Set it with mysql.user_chpass.", a.account(), facts.row["plugin"])}}}, nil
	case a.UnixSocket || !a.hasPassword():
		return decide.Settled("%s%s", present, a.manner())
	case a.Password == "":
		return decide.Settled("%s with the desired password hash", present)
	}
	return decide.Settled("%s with the desired password", present)
}

func userAbsent(ctx context.Context, c *modules.Call, a accountNameArgs) (modules.Decision, error) {
	who := a.account().String()
	table, err := a.table(ctx, c, a.account().query(""))
	if err != nil || len(table.Rows) == 0 {
		return modules.Decision{Outcome: decide.Outcome(nil, "User %s is not present, so it cannot be removed", who)}, err
	}
	return a.pending(c, change{statements: []string{"DROP USER " + a.account().sql()}, predicted: "User " + who + " is set to be removed",
		done: "User " + who + " has been removed", failure: "Failed to remove user " + who, changes: modules.MapOf(a.Name, "Absent")})
}

// writeUser returns the decision that creates an account, or else the one that sets a password. Each is settled where the other is called for.
func writeUser(creates bool) func(context.Context, *modules.Call, userArgs) (modules.Decision, error) {
	return func(ctx context.Context, c *modules.Call, a userArgs) (modules.Decision, error) {
		facts, err := a.facts(ctx, c)
		if err != nil || creates != (facts.row == nil) {
			return modules.Decision{}, err
		}
		return a.write(c, facts)
	}
}

func userExists(ctx context.Context, c *modules.Call, a userArgs) (modules.Value, error) {
	facts, err := a.facts(ctx, c)
	if err != nil || facts.row == nil || (!a.hasPassword() && !a.Passwordless) {
		return facts.row != nil, err
	}
	if a.judge(facts.row) == unknown {
		return nil, fmt.Errorf("The password of %s cannot be checked, because the hashes of %s cannot be compared", a.account(), facts.row["plugin"])
	}
	return a.judge(facts.row) == right, nil
}

func registerUsers(r *modules.Registry) {
	addState(r, "user.present", "Makes sure that an account exists, with its password.", userPresent)
	addState(r, "user.absent", "Makes sure that an account does not exist.", userAbsent)
	addChange(r, "user_create", "Creates an account. Returns false if it exists.", writeUser(true))
	addChange(r, "user_chpass", "Sets an account's password. Returns false if it does not exist.", writeUser(false))
	addChange(r, "user_remove", "Removes an account. Returns false if it does not exist.", userAbsent)
	addFunction(r, "user_exists", "Tells whether an account exists, and has the password if one is given.", userExists)
	addFunction(r, "user_info", "Returns an account's row of mysql.user, as texts, or None.", func(ctx context.Context, c *modules.Call, a accountNameArgs) (modules.Value, error) {
		table, err := a.table(ctx, c, "SELECT *"+a.account().from())
		if len(table.Rows) == 0 {
			return nil, err
		}
		return table.Map(table.Rows[0]), nil
	})
}
