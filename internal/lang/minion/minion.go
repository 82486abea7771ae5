// Package minion stands in for the configuration of a Salt minion, which
// templates read as opts and through config.get.
package minion

import (
	"github.com/sshplan/sshplan/internal/value"
)

// Options returns the settings that formulas read, with a minion's defaults.
func Options(id, saltenv, pillarenv string, test bool) *value.Map {
	return value.MapOf(
		"id", id, "test", test, "saltenv", value.OrNone(saltenv), "pillarenv", value.OrNone(pillarenv),
		"__cli", "salt-minion", "__role", "minion", "file_client", "remote",
		"renderer", "jinja|yaml", "hash_type", "sha256", "root_dir", "/",
		"config_dir", "/etc/salt", "conf_file", "/etc/salt/minion", "cachedir", "/var/cache/salt/minion",
	)
}
