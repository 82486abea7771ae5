package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// tlsRequirement is what an account's connections must show, by the columns of mysql.user. Without a kind, it is left as it is.
type tlsRequirement struct{ kind, cipher, issuer, subject string }

// DecodeArg takes the strictest of the options, since the server accepts only one kind.
func (t *tlsRequirement) DecodeArg(v modules.Value, _ modules.Origin) error {
	if !value.Truth(v) {
		return nil
	}
	options, err := signature.Map(v)
	if err != nil {
		return err
	}
	var ssl, x509 bool
	for key, option := range options.All() {
		switch strings.ToUpper(strings.TrimSpace(value.Str(key))) {
		case "SSL":
			ssl = value.Truth(option)
		case "X509":
			x509 = value.Truth(option)
		case "CIPHER":
			t.cipher = value.Str(option)
		case "ISSUER":
			t.issuer = value.Str(option)
		case "SUBJECT":
			t.subject = value.Str(option)
		default:
			return fmt.Errorf("Invalid SSL option : '%v'", key)
		}
	}
	switch {
	case t.cipher+t.issuer+t.subject != "":
		t.kind = "SPECIFIED"
	case x509:
		t.kind = "X509"
	case ssl:
		t.kind = "ANY"
	}
	return nil
}

func (t tlsRequirement) statements(a account, row client.Row) []string {
	if t.kind == "" || t == (tlsRequirement{row["ssl_type"], row["ssl_cipher"], row["x509_issuer"], row["x509_subject"]}) {
		return nil
	}
	return []string{"ALTER USER " + a.sql() + " REQUIRE" + map[string]string{"ANY": " SSL", "X509": " X509"}[t.kind] +
		clause("CIPHER", t.cipher) + clause("ISSUER", t.issuer) + clause("SUBJECT", t.subject)}
}

type grantArgs struct {
	Grant       string         `salt:"grant,required" help:"Privileges with commas between them, such as select, update (name), or all privileges."`
	Database    string         `salt:"database,required" help:"What they are on: *.*, app.* or app.table."`
	User        string         `salt:"user,required" help:"The account, which must exist."`
	Host        string         `salt:"host" default:"localhost" help:"The account's host."`
	Option      bool           `salt:"grant_option" help:"Include the right to pass them on."`
	Escape      bool           `salt:"escape" default:"true" help:"If false, database is written as in SQL, where _ matches any character."`
	TLS         tlsRequirement `salt:"ssl_option" help:"What the account's connections must show: a list with SSL, X509, CIPHER, ISSUER or SUBJECT."`
	RevokeFirst bool           `salt:"revoke_first" help:"When something must be granted, first revoke all else on the same target."`
	server
}

func (a grantArgs) Validate() error {
	_, grantErr := parsePrivileges(a.Grant)
	_, targetErr := parseTarget(a.Database, a.Escape)
	return errors.Join(grantErr, targetErr, decide.OneLine("database", a.Database, ""))
}

func (a grantArgs) account() account { return account{a.User, a.Host} }

// grantLines returns an account's row, which is nil if there is none, and its lines of SHOW GRANTS.
func (s server) grantLines(ctx context.Context, c *modules.Call, a account) (client.Row, []string, error) {
	answers, err := s.ask(ctx, c, a.query(""), "SHOW GRANTS FOR "+a.sql())
	if err != nil {
		return nil, nil, err
	}
	row, err := rowOf(answers[0])
	if row == nil {
		return nil, nil, err
	}
	// The header has the account's name as it is, so only whole lines can be relied on.
	text, err := client.Text(onlyErrors(answers[1]))
	var lines []string
	for _, record := range parseBatch(text) {
		if strings.HasPrefix(record[0], "GRANT ") {
			lines = append(lines, record[0])
		}
	}
	return row, lines, err
}

// standing is what an account is to have on a target, and what it has there.
type standing struct {
	row    client.Row
	target target
	wanted []privilege
	grants []grant
}

func (a grantArgs) standing(ctx context.Context, c *modules.Call) (standing, error) {
	row, lines, err := a.grantLines(ctx, c, a.account())
	if err != nil {
		return standing{}, err
	}
	s := standing{row: row}
	s.wanted, _ = parsePrivileges(a.Grant) // Validate has read both
	s.target, _ = parseTarget(a.Database, a.Escape)
	if a.Option {
		s.wanted = append(s.wanted, privilege{name: grantOption})
	}
	s.grants, err = parseGrants(lines)
	s.grants = slices.DeleteFunc(s.grants, func(g grant) bool { return !g.target.same(s.target) })
	return s, err
}

func (s standing) holds() bool {
	var held []privilege
	for _, g := range s.grants {
		held = append(held, g.privileges...)
	}
	return s.row != nil && !slices.ContainsFunc(s.wanted, func(p privilege) bool { return !covers(held, p) })
}

// statementsOn returns GRANT or REVOKE statements. ALL PRIVILEGES cannot stand in a list.
func statementsOn(verb string, privileges []privilege, ending string) []string {
	var listed, statements []string
	for _, p := range privileges {
		if p.name == allPrivileges {
			statements = []string{verb + " " + allPrivileges + ending}
		} else {
			listed = append(listed, p.sql())
		}
	}
	return append(statements, client.If(listed != nil, verb+" "+strings.Join(listed, ", ")+ending)...)
}

// revocations returns the statements that take away those of the privileges that the account has.
func (s standing) revocations(a account, privileges []privilege) []string {
	var statements []string
	for _, g := range s.grants {
		var taken []privilege
		for _, p := range privileges {
			if p.name != usage && p.column == "" && slices.Contains(g.privileges, privilege{name: allPrivileges}) && covers(g.privileges, p) {
				taken = append(taken, p)
				continue
			}
			for _, held := range g.privileges {
				if held.name != usage && covers([]privilege{p}, held) && !slices.Contains(taken, held) {
					taken = append(taken, held)
				}
			}
		}
		statements = append(statements, statementsOn("REVOKE", taken, " ON "+g.target.sql()+" FROM "+a.sql())...)
	}
	return statements
}

func (a grantArgs) present(ctx context.Context, c *modules.Call, name string) (modules.Decision, error) {
	s, err := a.standing(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	subject, statements := fmt.Sprintf("Grant %s on %s to %s", a.Grant, a.Database, a.account()), a.TLS.statements(a.account(), s.row)
	if !s.holds() {
		if a.RevokeFirst {
			statements = append(statements, s.revocations(a.account(), []privilege{{name: allPrivileges}, {name: grantOption}})...)
		}
		statements = append(statements, statementsOn("GRANT", s.wanted, " ON "+s.target.sql()+" TO "+a.account().sql())...)
	}
	if statements == nil {
		return decide.Settled("%s is already present", subject)
	}
	failure := fmt.Sprintf(`Failed to execute: "GRANT %s ON %s TO %s"`, a.Grant, a.Database, a.account())
	// Some servers would make the account, without a password.
	if s.row == nil && !c.Test {
		return modules.Decision{}, fmt.Errorf("%s (there is no such account)", failure)
	}
	return a.pending(c, change{statements: statements, predicted: "MySQL grant " + name + " is set to be created",
		done: subject + " has been added", failure: failure, changes: modules.MapOf(name, "Present")})
}

func (a grantArgs) absent(ctx context.Context, c *modules.Call, name string) (modules.Decision, error) {
	s, err := a.standing(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	statements := s.revocations(a.account(), s.wanted)
	if statements == nil {
		return decide.Settled("Grant %s on %s to %s is not present, so it cannot be revoked", a.Grant, a.Database, a.account())
	}
	subject := fmt.Sprintf("%s on %s for %s", a.Grant, a.Database, a.account())
	return a.pending(c, change{statements: statements, predicted: "MySQL grant " + name + " is set to be revoked",
		done: "Grant " + subject + " has been revoked", failure: "Unable to revoke grant " + subject, changes: modules.MapOf(name, "Absent")})
}

func registerGrants(r *modules.Registry) {
	type stateArgs struct {
		Name string `salt:"name" help:"A name for the grant in the changes."`
		grantArgs
	}
	addState(r, "grants.present", "Makes sure that an account has privileges.", func(ctx context.Context, c *modules.Call, a stateArgs) (modules.Decision, error) {
		return a.present(ctx, c, a.Name)
	})
	addState(r, "grants.absent", "Makes sure that an account has none of these privileges on a target.", func(ctx context.Context, c *modules.Call, a stateArgs) (modules.Decision, error) {
		return a.absent(ctx, c, a.Name)
	})
	addFunction(r, "grant_add", "Grants privileges.", func(ctx context.Context, c *modules.Call, a grantArgs) (modules.Value, error) {
		d, err := a.present(ctx, c, "")
		_, err = client.Apply(ctx, d, err)
		return true, err
	})
	addChange(r, "grant_revoke", "Revokes privileges. Returns false if the account has none of them.", func(ctx context.Context, c *modules.Call, a grantArgs) (modules.Decision, error) {
		return a.absent(ctx, c, "")
	})
	addFunction(r, "grant_exists", "Tells whether an account has all of these privileges on a target.", func(ctx context.Context, c *modules.Call, a grantArgs) (modules.Value, error) {
		s, err := a.standing(ctx, c)
		return s.holds(), err
	})
	addFunction(r, "user_grants", "Returns an account's grants, or false if it does not exist.", func(ctx context.Context, c *modules.Call, a accountNameArgs) (modules.Value, error) {
		row, lines, err := a.grantLines(ctx, c, a.account())
		if row == nil {
			return false, err
		}
		for i, line := range lines {
			lines[i] = strings.Replace(line, " IDENTIFIED BY PASSWORD ''", "", 1)
		}
		return value.Strings(lines), err
	})
}
