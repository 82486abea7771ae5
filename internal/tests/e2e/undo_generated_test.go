package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/testenv"
)

var (
	undoneLists = flag.Int("undone-lists", 1, "how many state files TestUndoRestoresTheHost generates")
	firstUndone = flag.Uint64("undone-seed", 1, "the seed of the first of them")
)

// shopHost has two services. shop reads its file as it starts or reloads, and fails if that says "bad".
const shopHost = `set -e
echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/test; rm -f /etc/apt/apt.conf.d/70debconf
mkdir -p /srv/u/dir; echo one >/srv/u/a; echo good >/etc/shop.conf
read='/bin/sh -c "! grep -q bad /etc/shop.conf && cp /etc/shop.conf /run/shop.read"'
printf '[Service]\nExecStartPre=%s\nExecReload=%s\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' "$read" "$read" >/lib/systemd/system/shop.service
printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=till.target\nAlias=register.service\n' >/lib/systemd/system/till.service
systemctl -q enable --now shop
cp -R /srv/repo /srv/mirror; useradd -m ann`

// describeShop adds what the service has read, if it runs.
const describeShop = `! systemctl -q is-active shop || echo "shop has read $(cat /run/shop.read)"`

// A drawer makes states about a few things, so that they often meet. Some of them fail.
type drawer struct{ *rand.Rand }

func (d drawer) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

// fill puts one of the choices of each <a|b> in its place.
func (d drawer) fill(text string) string {
	before, rest, found := strings.Cut(text, "<")
	if !found {
		return text
	}
	choices, after, _ := strings.Cut(rest, ">")
	return before + d.oneOf(strings.Split(choices, "|")...) + d.fill(after)
}

// undoableStates has a list for each subject, and each subject is drawn as often. ID stands for a new one.
var undoableStates = [][]string{
	{
		"ID: {file.managed: [name: /srv/u/<a|b|dir/c|new/deep/d>, contents: <one|two>, mode: '<644|600>', user: <root|ann>, makedirs: true]}",
		"ID: {file.directory: [name: /srv/u/<dir|new|new/deep>, mode: '<755|700>', user: <root|ann>, makedirs: true]}",
		"ID: {file.symlink: [name: /srv/u/<a|link>, target: <b|dir|nowhere>, force: true]}",
		"ID: {file.absent: [name: /srv/u/<a|b|dir|new|link>]}",
		"ID: {file.append: [name: /srv/u/<a|b|link>, text: <three|four>]}",
		"ID: {file.managed: [name: /etc/demo-<conf|tool>.conf, contents: <mine|ours>]}",
	},
	{
		"ID: {pkg.installed: [name: demo-<lib|tool|conf>, version: '<1|2>.0', refresh: false<||, hold: true|, force_conf_new: true>]}",
		"ID: {pkg.<removed|purged>: [name: demo-<lib|tool|conf|dep>]}",
		"ID: {pkg.<held|unheld>: [name: demo-<lib|tool|conf>]}",
		"ID: {pkg.<latest|uptodate>: [name: demo-<lib|tool|conf>, refresh: false]}",
	},
	{
		"ID-file: {file.managed: [name: /etc/shop.conf, contents: <good|fine|nice|bad>]}\n" +
			"ID: {service.running: [name: shop, reload: <true|false>, <watch|listen>: [ID-file]]}",
		"ID: {service.<running|dead>: [name: <shop|till>, enable: <true|false>]}",
		"ID: {service.<enabled|disabled|unmasked>: [name: <shop|till>]}",
		"ID: {module.run: [service.<restart|stop|enable>: [name: <shop|till>]]}",
		"ID-first: {service.dead: [name: till]}\nID: {service.masked: [name: till, runtime: <true|false>]}",
	},
	{
		"ID: {user.present: [name: <ann|bob>, createhome: false, shell: /bin/<sh|bash>, optional_groups: [<adm|crew|crew, video>], password: '$6$salt$<one|two>']}",
		"ID: {user.absent: [name: bob]}",
		"ID: {group.present: [name: <crew|video>, <addusers|delusers|members>: [<ann|ops|ops, ann>]]}",
		"ID: {group.absent: [name: crew]}",
		"ID: {ssh_auth.<present|absent>: [name: AAAAC3NzaC1lZDI1NTE5AAAAIH9Mg3w+pXR0membcfPzul2qVZxziAERNAzG23dOnM3<C|D>, enc: ssh-ed25519, user: <ann|root>]}",
	},
	{
		"ID: {cron.<present|present|absent>: [name: echo <x|y>, user: <ann|root>, minute: <1|2>, hour: 3, daymonth: 31, month: 2]}",
		"ID: {pkgrepo.<managed|absent>: [name: 'deb [trusted=yes] file:/srv/mirror ./', file: /etc/apt/sources.list.d/mirror.list, refresh: <true|false>]}",
		"ID: {host.<present|absent>: [name: <db|cache>, ip: 192.0.2.<1|2>]}",
		"ID: {timezone.system: [name: <Europe/Berlin|Asia/Tokyo|Etc/UTC>]}",
		"ID: {alternatives.<install|install|remove>: [name: greeter, path: /bin/<true|echo>, link: /usr/local/bin/greeter, priority: <1|2>]}",
	},
}

func (d drawer) stateFile(count int) string {
	var sls strings.Builder
	for i := range count {
		state := d.fill(d.oneOf(undoableStates[d.IntN(len(undoableStates))]...))
		if withoutLink, _, found := strings.Cut(state, ", link:"); found && strings.Contains(state, "alternatives.remove") {
			state = withoutLink + "]}"
		}
		sls.WriteString(strings.ReplaceAll(state, "ID", fmt.Sprint("s", i)) + "\n")
	}
	return sls.String()
}

// Each seed starts a host, gives it a past with one state file, and applies and undoes another.
func TestUndoRestoresTheHost(t *testing.T) {
	t.Parallel()
	for seed := *firstUndone; seed < *firstUndone+uint64(*undoneLists); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p, d := plantest.New(t, testenv.System(t, testenv.Options{})), drawer{rand.New(rand.NewPCG(seed, 19))}
			if seed%2 == 0 {
				p.AsSudo()
			}
			// No undo can restart a service whose file was bad before the job.
			past, sls := strings.ReplaceAll(d.stateFile(8), "contents: bad", "contents: old"), d.stateFile(14)
			if d.IntN(5) == 0 {
				sls += "broken: {pkg.installed: [name: demo-broken, refresh: false]}\n"
			}
			defer func() {
				if t.Failed() {
					t.Logf("repeat it with -undone-seed %d -undone-lists 1\nthe past:\n%sthe job:\n%s", seed, past, sls)
				}
			}()
			p.Sh(shopHost)
			p.Apply(past)
			p.ApplyAndUndo(plantest.Lifecycle{SLS: sls, Snapshot: describeShop})
		})
	}
}
