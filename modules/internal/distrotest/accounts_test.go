package distrotest

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

// hash is well formed, as the chpasswd of shadow 4.20 demands.
var hash = "$6$salt$" + strings.Repeat("h", 86)

const accountFiles = "cat /etc/passwd /etc/group /etc/shadow"

// entry is sh that defines a function, which prints fields of an account's line: entry FILE NAME FIELDS.
const entry = `entry() { grep "^$2:" "/etc/$1" | cut -d: -f"$3"; }
`

// Every driver passes the tests of this file.
func testAccounts(t *testing.T, h host) {
	passes := h.Lifecycle(t, plantest.Lifecycle{
		Setup: "mkdir -p -m 711 /srv/shared",
		SLS: `
staffers: {group.present: [gid: 2500]}
helpers: {group.present: [gid: 2200]}
daemons: {group.present: [system: true, members: [ops, root]]}
deploy:
  user.present:
    - uid: 2100
    - gid: 2500
    - groups: [helpers]
    - home: "/srv/deep/it's"
    - shell: /bin/false
    - fullname: 'A \n & $(b)'
    - roomnumber: 007
    - password: ` + hash + `
    - date: 19000
    - maxdays: 90
    - warndays: -1
    - expire: 30000
    - allow_gid_change: true
    - require: [group: staffers, group: helpers]
daemonic: {user.present: [system: true, usergroup: true, createhome: false]}
lodger: {user.present: [uid: 2200, usergroup: true, home: /srv/shared]}
common: {user.present: [usergroup: false]}
`,
		Verify: entry + `test "$(entry passwd deploy 3-)" = '2100:2500:A \n & $(b),007:/srv/deep/it'\''s:/bin/false'
			test "$(id -Gn deploy)" = 'staffers helpers'; test -z "$(entry group staffers 4)"; test "$(entry group daemons 4)" = ops,root
			test "$(entry shadow deploy 2,3,5-)" = '` + hash + `:19000:90:::30000:'
			test "$(stat -c %U:%G /srv/deep /srv/deep/it* | xargs)" = 'root:root deploy:staffers'
			test "$(id -u daemonic)" -lt 1000; test "$(id -gn daemonic)" = daemonic; test ! -e /home/daemonic; test "$(entry group daemons 3)" -lt 1000
			test "$(id -gn lodger)" = lodger; test "$(stat -c %U:%a /srv/shared)" = root:711; test -z "$(entry passwd lodger 5)"
			test "$(id -gn common)" = users; test "$(stat -c %U /home/common)" = common; test -z "$(ls /etc | grep '+$')"`,
		Drift: `sed -i 's|^deploy:.*|deploy:x:2100:100:Other:/:/bin/sh|' /etc/passwd; sed -i 's/^deploy:.*/deploy:*:1::5:6:::/' /etc/shadow
			for file in /etc/group /etc/gshadow; do
				[ ! -e $file ] || sed -i 's/^\(helpers:.*:\).*/\1/; s/^\(daemons:.*:\).*/\1deploy/' $file
			done; rm -r /srv/deep`,
		Snapshot: accountFiles,
	})
	statetest.Changes(t, passes.Mended, map[string]string{
		"deploy": `{'gid': 2500, 'groups': ['helpers', 'staffers'], 'home': "/srv/deep/it's", 'shell': '/bin/false', 'fullname': 'A \\n & $(b)', 'roomnumber': '007', ` +
			`'passwd': 'XXX-REDACTED-XXX', 'lstchg': 19000, 'max': 90, 'warn': -1, 'expire': 30000}`,
	})
	const modes = "stat -c %U:%G:%a /etc/passwd /etc/group /etc/shadow"
	before := h.Sh(modes)
	h.succeed(t, "deploy: {user.present: [groups: [daemons], shell: /bin/sh, maxdays: 5]}\nhelpers: {group.present: [addusers: [ops]]}\ndaemons: {group.present: [delusers: [ops]]}")
	h.want(t, entry+"entry group daemons 4; entry group helpers 4", "root,deploy\nops")
	h.want(t, modes, before)
}

func testPasswords(t *testing.T, h host) {
	// Each tool is wrapped, to note its arguments.
	for _, program := range strings.Fields("useradd usermod chpasswd adduser passwd awk") {
		if h.has(program) {
			h.fake(t, program, `echo "$*" >>/root/arguments; exec `+h.Sh("command -v "+program)+` "$@"`)
		}
	}
	sls := strings.ReplaceAll(`
pw1: {user.present: [password: HASH, password_lock: true]}
pw2: {user.present: [password: '!!']}
pw3: {user.present: [password: '*LK*']}
pw4: {user.present: [empty_password: true]}
pw5: {user.present: [password_lock: false]}
`, "HASH", hash)
	const hashes = "grep ^pw /etc/shadow | cut -d: -f2 | tr '\\n' ' '"
	h.succeed(t, sls)
	h.want(t, hashes+"; echo .", "!"+hash+" !! *LK*  ! .")
	// Red Hat's passwd locks with two marks.
	h.Sh("sed -i 's/^pw1:/&!/' /etc/shadow")
	states := h.succeed(t, strings.Replace(sls, "password_lock: true", "password_lock: false", 1))
	if changed := states.Changed(); len(changed) != 1 {
		t.Errorf("want a change of pw1 alone:%v", states)
	}
	h.want(t, hashes+"; echo .", hash+" !! *LK*  ! .")
	if arguments := h.Sh("cat /root/arguments"); !strings.Contains(arguments, "pw1") || strings.Contains(arguments, "$6$") {
		t.Errorf("want the user and no hash among the tools' arguments:\n%s", arguments)
	}
}

func testRemovals(t *testing.T, h host) {
	h.succeed(t, `
gone: {user.present: [usergroup: true]}
host: {user.present: [usergroup: true, groups: [users]]}
guest: {user.present: [groups: [host]]}
squatter: {user.present: [home: /etc/skel]}
old: group.present
`)
	states := h.Apply(`
gone: {user.absent: [purge: true]}
host: user.absent
old: group.absent
squatter: {user.absent: [purge: true]}
root: user.absent
ops: group.absent
`)
	statetest.Changes(t, states, map[string]string{"gone": "{'gone group': 'removed', 'gone': 'removed'}", "host": "{'host': 'removed'}", "old": "{'old': ''}"})
	statetest.Refused(t, states, map[string]string{"squatter": "not owned by", "root": "currently used", "ops": "primary group"})
	h.want(t, entry+`ls -d /home/gone /home/host /etc/skel 2>/dev/null; entry group host 4; cat /etc/passwd /etc/shadow | grep -c '^host:\|^gone:'; entry group users 4 | grep -cw host || :`,
		"/etc/skel\n/home/host\nguest\n0\n0")
}

// testLimits checks that what a host's tools cannot do is refused before anything changes, and is done elsewhere.
func testLimits(t *testing.T, h host) {
	h.succeed(t, "moved: {user.present: [uid: 2300]}\nmoving: {group.present: [gid: 2350]}")
	const sls = `
moved: {user.present: [uid: 2301, allow_uid_change: true, shell: /bin/false]}
twin: {user.present: [uid: 2301, unique: false]}
moving: {group.present: [gid: 2351, members: [ops]]}
twins: {group.present: [gid: 2351, non_unique: true]}
`
	unchanged := func(sls string, want map[string]string) {
		t.Helper()
		before := h.Sh(accountFiles)
		statetest.Refused(t, h.Apply(sls), want)
		h.want(t, accountFiles, before)
	}
	if h.has("useradd") {
		h.succeed(t, sls)
		h.want(t, entry+"id -u moved; id -u twin; entry group moving 3; entry group twins 3", "2301\n2301\n2351\n2351")
	} else {
		unchanged(sls, map[string]string{"moved": "needs usermod", "twin": "needs useradd", "moving": "needs groupmod", "twins": "needs groupadd"})
	}

	const aged = "aged: {user.present: [mindays: 3]}"
	if h.has("chage") && !strings.Contains(h.Sh("chage --help"), "mindays") {
		unchanged(aged, map[string]string{"aged": "mindays cannot be set"})
	} else {
		h.succeed(t, aged)
		h.want(t, entry+"entry shadow aged 4", "3")
	}

	h.hide(t, "useradd adduser")
	const none = "no supported tools for users and groups"
	unchanged("new: user.present\nmoved: user.absent\nnewcomers: group.present", map[string]string{"new": none, "moved": none, "newcomers": none})
	h.succeed(t, "moved: user.present\nmoving: group.present")
}

// testNamesOfDigits uses accounts whose names are the numbers of others.
func testNamesOfDigits(t *testing.T, h host) {
	// Newer tools refuse to make them, but such accounts may be older than the tools.
	h.Sh(`printf '%s\n' decoy:x:40417:40418::/:/bin/sh 40417:x:2400:2401::/home/40417:/bin/sh >>/etc/passwd; echo '40417:*:1::::::' >>/etc/shadow
		printf '%s\n' decoys:x:40418: decoyed:x:40419: 40418:x:2401: 40419:x:2402: >>/etc/group
		[ ! -e /etc/gshadow ] || printf '%s:!::\n' decoys decoyed 40418 40419 >>/etc/gshadow
		mkdir /home/40417; chown 2400:2401 /home/40417`)
	const sls = `
user: {user.present: [name: "40417", groups: ["40419"], fullname: Staff]}
group: {group.present: [name: "40418", addusers: [ops]]}
cron: {cron.present: [name: "true", user: "40417"]}
key: {ssh_auth.present: [name: ` + publicKey + `, user: "40417"]}
command: {cmd.run: [name: "{ id -u; id -g; } >ids", runas: "40417", group: "40419", creates: /home/40417/ids]}
`
	h.succeed(t, sls)
	h.want(t, entry+"entry group 40419 4; entry group 40418 4; entry passwd 40417 5; cat /home/40417/ids; stat -c %u /home/40417/.ssh/*; crontab -u 40417 -l | tail -n 1",
		"40417\nops\nStaff\n2400\n2402\n2400\n* * * * * true")
	if again := h.succeed(t, sls); len(again.Changed()) > 0 {
		t.Errorf("want no change:%v", again)
	}
	testOwnersOfDigits(t, h)
	h.succeed(t, `user: {user.absent: [name: "40417"]}`+"\n"+`group: {group.absent: [name: "40419"]}`)
	h.want(t, "cat /etc/passwd /etc/group | grep '4041[79]' | cut -d: -f1", "decoy\ndecoyed")

	switch state := h.Apply(`new: {user.present: [name: "40500"]}`)["new"]; {
	case !state.Failed():
		h.want(t, "id -un 40500", "40500")
	case !strings.Contains(state.Comment, "useradd: invalid user name"):
		t.Errorf("only the host may refuse a name of digits: %v", state)
	}
}

func testOwnersOfDigits(t *testing.T, h host) {
	states := h.Apply(`
decoy: {user.present: [home: /srv/decoy]}
key: {ssh_auth.present: [name: ` + publicKey + `, user: decoy, config: /srv/decoy.keys]}
owned: {file.managed: [name: /srv/owned, contents: a, user: "40417", group: "40418"]}
`)
	h.want(t, "stat -c %u:%g /srv/decoy /srv/decoy.keys", "40417:40418\n40417:40418")
	if h.has("useradd") {
		h.want(t, "stat -c %u:%g /srv/owned", "2400:2401")
	} else {
		statetest.Refused(t, states, map[string]string{"owned": "give that account's number, 2400"})
	}
}

func testFailedLookups(t *testing.T, h host) {
	t.Run("are not taken for a missing account", func(t *testing.T) {
		h.fake(t, "getent", "echo 'out of memory' >&2; exit 71")
		statetest.Refused(t, h.Apply("ops: user.absent\nusers: group.absent\nkey: {ssh_auth.absent: [name: "+publicKey+", user: ops]}"),
			map[string]string{"ops": "out of memory", "users": "out of memory", "key": "out of memory"})
	})
	t.Run("Alpine's getent", func(t *testing.T) {
		// It has no initgroups, and leaves out an empty list of members.
		h.fake(t, "getent", `[ "$1" != initgroups ] || exit 1
file=/etc/$1; shift
for key; do line=$(grep "^$key:" "$file") || exit 2; echo "${line%:}"; done`)
		if states := h.succeed(t, "ops: group.present"); len(states.Changed()) > 0 {
			t.Errorf("want no change:%v", states)
		}
		statetest.Calls(t, h.Project, []string{"user.primary_group", "ops", "'ops'"})
	})
	if got, status := statetest.WithoutRoot(t, h.fleet).Exec("shadow.info", "ops"); status == 0 {
		t.Errorf("shadow.info without root gave %v", got)
	}
}
