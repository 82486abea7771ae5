package fanout

import (
	"path"
	"slices"
)

// lookers matches the functions that never change a host. Limits and locks, which must be settled
// before the first host starts, leave them alone. Any other function counts as one that may change it.
var lookers = []string{
	"alternatives.check_*", "alternatives.display", "alternatives.show_*",
	"cmd.has_exec", "cmd.which*", "config.*", "cp.fetch", "cron.list_tab", "cron.raw_cron", "environ.*",
	"file.*_exists", "file.contains*", "file.get_*", "file.grep", "file.is_link", "file.read*", "file.search", "file.stats",
	"grains.equals", "grains.get", "grains.has_value", "grains.item*", "grains.ls",
	"group.getent", "group.info", "hosts.get_*", "hosts.has_pair", "hosts.list_hosts",
	"match.*", "mine.get", "network.*", "pillar.*",
	"pkg.latest_version", "pkg.list_*", "pkg.pending", "pkg.upgrade_available", "pkg.version*",
	"service.available", "service.disabled", "service.enabled", "service.get_all", "service.masked", "service.missing", "service.status",
	"shadow.info", "ssh.auth_keys", "state.show_*", "sysctl.get", "system.kernels", "system.reboot_required",
	"test.arg", "test.echo", "test.ping", "timezone.get_*", "user.getent", "user.info", "user.list_*", "user.primary_group",
}

// OnlyLooks reports whether a function is known never to change a host.
func OnlyLooks(function string) bool {
	return slices.ContainsFunc(lookers, func(pattern string) bool {
		matches, _ := path.Match(pattern, function) // the patterns are sound
		return matches
	})
}

// onlyLooks is OnlyLooks for the rollout's function, which a tree may have replaced with one of its own.
func (r *run) onlyLooks() bool {
	return OnlyLooks(r.Function) && !r.job.Registry.Traits(r.Function).UsersCode
}
