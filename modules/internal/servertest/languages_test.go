//go:build servers

package servertest

import (
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

// gemSource makes a source of the gems tool and other, at the host's own web server, and the only one.
const gemSource = `mkdir -p /srv/gems/gems /srv/gems/quick/Marshal.4.8; cd /srv/gems; printf ':sources:\n- http://127.0.0.1:8990/gems/\n' >/root/.gemrc
ruby -rrubygems/package -rzlib -e 'all = [%w[tool 1.0], %w[tool 1.5], %w[tool 2.0], %w[other 1.0]].map { |name, version|
		spec = Gem::Specification.new(name, version) { |s| s.summary = name; s.authors = ["test"] }
		Gem::Package.build(spec, true, false, "gems/#{spec.file_name}")
		File.binwrite("quick/Marshal.4.8/#{spec.spec_name}.rz", Zlib.deflate(Marshal.dump(spec)))
		[name, spec.version, "ruby"] }
	{specs: all, latest_specs: all.drop(2), prerelease_specs: []}.each { |name, list| File.binwrite("#{name}.4.8.gz", Zlib.gzip(Marshal.dump(list))) }'
ln -s gems /srv/mirror; gem install --local gems/other-1.0.gem
`

func TestGem(t *testing.T) {
	p := plantest.New(t, fleet)
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: gemSource,
		SLS: `
tool: {gem.installed: [version: '~> 1.0']}
other: gem.removed
http://127.0.0.1:8990/mirror/: gem.sources_add`,
		Verify: `test "$(gem list -e tool other)" = 'tool (1.5)'; grep mirror /root/.gemrc`,
	})
	statetest.Changes(t, passes.Applied, map[string]string{"tool": "{'tool': 'Installed'}", "other": "{'other': 'Removed'}"})
	states := p.Apply("http://127.0.0.1:8990/mirror: gem.sources_remove\njson: gem.removed\ntool: {gem.installed: [version: 9]}\nruby: {gem.removed: [ruby: 3.3]}")
	statetest.Refused(t, states, map[string]string{"json": "default gem", "tool": "Could not find", "ruby": "rbenv was not found"})
	statetest.Calls(t, p, [][]string{
		{"gem.sources_list", "['http://127.0.0.1:8990/gems/']"},
		{"gem.list", "tool", "runas=ops", "{'tool': ['1.5']}"},
		{"gem.list_upgrades", "{'tool': '2.0'}"},
	}...)
}

// npmRegistry makes a registry of the packages tool and other, at the host's own web server, and the default one.
const npmRegistry = `mkdir -p /srv/npm/files /tmp/package; cd /srv/npm
for home in /root /home/ops; do echo registry=http://127.0.0.1:8990/npm/ >$home/.npmrc; done
for name in tool other; do
	versions=
	for version in 1.0.0 1.5.0 2.0.0; do
		fields="\"name\": \"$name\", \"version\": \"$version\""
		echo "{$fields}" >/tmp/package/package.json; tar -C /tmp -czf files/$name-$version.tgz package
		versions="$versions${versions:+,} \"$version\": {$fields, \"dist\": {\"tarball\": \"http://127.0.0.1:8990/npm/files/$name-$version.tgz\"}}"
	done
	echo "{\"name\": \"$name\", \"dist-tags\": {\"latest\": \"2.0.0\"}, \"versions\": {$versions}}" >$name
done
install -d -o ops /srv/project /srv/plain; echo '{"dependencies": {"tool": "1.0.0"}}' >/srv/project/package.json
`

func TestNpm(t *testing.T) {
	p := plantest.New(t, fleet)
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: npmRegistry,
		SLS: `
global: {npm.installed: [pkgs: [tool@^1.0.0, other]]}
tool@1.0.0: {npm.installed: [dir: /srv/plain, user: ops]}
/srv/project: {npm.bootstrap: [user: ops]}`,
		Verify: `grep 1.5.0 /usr/local/lib/node_modules/tool/package.json; test -d /usr/local/lib/node_modules/other
			for dir in plain project; do grep 1.0.0 /srv/$dir/node_modules/tool/package.json; test "$(stat -c %U /srv/$dir/node_modules)" = ops; done`,
	})
	statetest.Changes(t, passes.Applied, map[string]string{"global": "{'old': [], 'new': ['tool@^1.0.0', 'other']}", "/srv/project": "{'/srv/project': 'Bootstrapped'}"})
	states := p.Apply("other@latest: npm.installed\ntool@^2: npm.installed\nother: npm.removed\nmissing: npm.installed\ntool: npm.cache_cleaned")
	statetest.Changes(t, states, map[string]string{"other@latest": "{}", "tool@^2": "{'old': [], 'new': ['tool@^2']}", "other": "{'other': 'Removed'}", "tool": "{'tool': 'Removed'}"})
	statetest.Refused(t, states, map[string]string{"missing": "404"})
	statetest.Calls(t, p, []string{"npm.list", "other", "{}"}, []string{"npm.cache_list", "tool", "''"})
}
