package mysql

import (
	"context"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
)

func rows(t client.Table) modules.Value { return t.List() }

// firstRow is an empty list if there is none, as in Salt.
func firstRow(t client.Table) modules.Value {
	if len(t.Rows) == 0 {
		return t.List()
	}
	return t.Map(t.Rows[0])
}

func variables(t client.Table) modules.Value {
	byName := modules.MapOf()
	for _, row := range t.Rows {
		byName.Set(row["Variable_name"], row["Value"])
	}
	return byName
}

func replicaLag(t client.Table) modules.Value {
	if len(t.Rows) == 0 {
		return -1
	}
	seconds, err := strconv.Atoi(t.Rows[0]["Seconds_Behind_Master"])
	if err != nil || t.Rows[0]["Slave_IO_Running"] != "Yes" {
		return -2
	}
	return seconds
}

func registerStatus(r *modules.Registry) {
	for _, f := range []struct {
		name, help, query string
		result            func(client.Table) modules.Value
	}{
		{"version", "Returns the server's version.", versionQuery, func(t client.Table) modules.Value { return strings.Join(t.Column("version"), "") }},
		{"user_list", "Returns the user and host of each account.", "SELECT User, Host FROM mysql.user", rows},
		{"status", "Returns the server's counters, as texts.", "SHOW STATUS", variables},
		{"showvariables", "Returns a session's variables.", "SHOW VARIABLES", rows},
		{"showglobal", "Returns the server's variables.", "SHOW GLOBAL VARIABLES", rows},
		{"processlist", "Returns the server's sessions.", "SHOW FULL PROCESSLIST", rows},
		{"plugins_list", "Returns the server's plugins.", pluginsQuery, rows},
		{"get_master_status", "Returns the place in the binary log.", "SHOW MASTER STATUS", firstRow},
		{"get_slave_status", "Returns a replica's status.", "SHOW SLAVE STATUS", firstRow},
		{"slave_lag", "Returns by how many seconds a replica lags: -1 if the server is none, and -2 if it is not replicating.", "SHOW SLAVE STATUS", replicaLag},
	} {
		addFunction(r, f.name, f.help, func(ctx context.Context, c *modules.Call, s server) (modules.Value, error) {
			table, err := s.table(ctx, c, f.query)
			return f.result(table), err
		})
	}
}
