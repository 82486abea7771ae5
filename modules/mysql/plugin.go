package mysql

import (
	"cmp"
	"context"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

const pluginsQuery = "SELECT PLUGIN_NAME AS name, PLUGIN_STATUS AS status FROM information_schema.PLUGINS"

type pluginName struct {
	Name string `salt:"name,required" help:"The plugin."`
}

type pluginArgs struct {
	pluginName
	server
}

type newPluginArgs struct {
	pluginName
	Library string `salt:"soname" help:"Its library. The default is its name with .so."`
	server
}

// pluginStatus is empty for a plugin that is not installed.
func (s server) pluginStatus(ctx context.Context, c *modules.Call, name string) (string, error) {
	table, err := s.table(ctx, c, pluginsQuery)
	for _, row := range table.Rows {
		if strings.EqualFold(row["name"], name) {
			return row["status"], nil
		}
	}
	return "", err
}

func registerPlugins(r *modules.Registry) {
	addFunction(r, "plugin_status", "Returns a plugin's status, such as ACTIVE, or ''.", func(ctx context.Context, c *modules.Call, a pluginArgs) (modules.Value, error) {
		return a.pluginStatus(ctx, c, a.Name)
	})
	addFunction(r, "plugin_add", "Installs a plugin, unless the server has it.", func(ctx context.Context, c *modules.Call, a newPluginArgs) (modules.Value, error) {
		if status, err := a.pluginStatus(ctx, c, a.Name); err != nil || status != "" {
			return true, err
		}
		return true, a.execute(ctx, c, "Failed to install plugin "+a.Name, "INSTALL PLUGIN "+identifier(a.Name)+clause("SONAME", cmp.Or(a.Library, a.Name+".so")))
	})
	addFunction(r, "plugin_remove", "Uninstalls a plugin, if the server has it.", func(ctx context.Context, c *modules.Call, a pluginArgs) (modules.Value, error) {
		if status, err := a.pluginStatus(ctx, c, a.Name); err != nil || status == "" {
			return true, err
		}
		return true, a.execute(ctx, c, "Failed to uninstall plugin "+a.Name, "UNINSTALL PLUGIN "+identifier(a.Name))
	})
}
