package test

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

func addAbout(r *modules.Registry) {
	lookup.AddPure(r, modules.Function[struct{}]{Name: "test.version", Help: "Return the release of Salt that plan follows."},
		func(struct{}) (value.Value, error) { return "3006.0", nil })
	lookup.Add(r, modules.Function[providerArgs]{Name: "test.provider", Help: "Return the name of the module that Salt would use on the host, such as aptpkg for pkg, or ''."}, provider)
}

type providerArgs struct {
	Module string `salt:"module,required" help:"A module, such as service."`
}

// providers holds the modules whose files in Salt have another name, by the tool that they drive.
var providers = map[string]string{
	"cmd": "cmdmod", "user": "useradd", "group": "groupadd", "shadow": "linux_shadow", "sysctl": "linux_sysctl", "random": "mod_random", "log": "logmod",
	"pkg " + string(platform.Apt): "aptpkg", "pkg " + string(platform.Zypper): "zypperpkg", "pkg " + string(platform.Pacman): "pacmanpkg",
	"pkg " + string(platform.Apk): "apkpkg", "pkg " + string(platform.Yum): "yumpkg", "pkg " + string(platform.Dnf): "yumpkg", "pkg " + string(platform.Dnf5): "yumpkg",
	"service " + string(platform.Systemd): "systemd_service", "service " + string(platform.OpenRC): "gentoo_service", "service " + string(platform.Scripts): "linux_service",
}

func provider(ctx context.Context, c *modules.Call, a providerArgs) (value.Value, error) {
	if a.Module == "pkg" || a.Module == "service" {
		host, err := platform.Of(ctx, c)
		tool := map[string]string{"pkg": string(host.Packager), "service": string(host.Init)}[a.Module]
		return providers[a.Module+" "+tool], err
	}
	if !slices.ContainsFunc(c.Registry.FunctionNames(), func(name string) bool { return strings.HasPrefix(name, a.Module+".") }) {
		return "", nil
	}
	if name, differs := providers[a.Module]; differs {
		return name, nil
	}
	return a.Module, nil
}
