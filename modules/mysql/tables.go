package mysql

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
)

type tablesArgs struct {
	databaseName
	Table string `salt:"table" help:"One table. Without it, the result is a list with that of each table."`
	server
}

// treat runs CHECK, REPAIR or OPTIMIZE on a table. The server tells of a fault in its rows.
func (a tablesArgs) treat(ctx context.Context, c *modules.Call, verb, table string) (*value.List, error) {
	text, err := a.printed(ctx, c, "Failed to "+verb+" table "+table, strings.ToUpper(verb)+" TABLE "+identifier(a.Name)+"."+identifier(table))
	if err != nil {
		return nil, err
	}
	report, err := client.NewTable(parseBatch(text))
	return report.List(), err
}

func (a tablesArgs) treatAll(ctx context.Context, c *modules.Call, verb string) (*value.List, error) {
	if found, err := a.database(ctx, c, a.Name); found == nil {
		return nil, cmp.Or(err, fmt.Errorf("Database %s is not present", a.Name))
	}
	tables, err := a.table(ctx, c, tablesQuery(a.Name))
	if err != nil {
		return nil, err
	}
	reports := value.NewList()
	for _, table := range tables.Column("name") {
		report, err := a.treat(ctx, c, verb, table)
		if err != nil {
			return nil, err
		}
		reports.Append(report)
	}
	return reports, nil
}

func registerTableChecks(r *modules.Registry) {
	for _, verb := range []string{"check", "repair", "optimize"} {
		addFunction(r, "db_"+verb, "Runs "+strings.ToUpper(verb)+" TABLE on a database's tables, and returns the server's rows.",
			func(ctx context.Context, c *modules.Call, a tablesArgs) (modules.Value, error) {
				if a.Table != "" {
					return a.treat(ctx, c, verb, a.Table)
				}
				return a.treatAll(ctx, c, verb)
			})
	}
}
