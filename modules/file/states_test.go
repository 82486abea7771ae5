package file_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/testenv"
)

const everyState = `
managed: {file.managed: [name: /srv/t/deep/conf, source: 'salt://conf.j2', template: jinja, context: {port: 80}, user: ops, mode: 4750, makedirs: true]}
checked: {file.managed: [name: /srv/t/checked, contents_pillar: 'app:text', check_cmd: 'f() { case $1 in *.ini) grep -q good "$1";; *) false;; esac; }; f', tmp_ext: .ini]}
large: {file.managed: [name: /srv/t/large, source: 'salt://large']}
local: {file.managed: [name: /srv/t/local, source: [/srv/t/none, 'file:///srv/t/origin'], mode: keep]}
serialized: {file.serialize: [name: /srv/t/data.json, serializer: json, dataset: {b: {c: 2}}, merge_if_exists: true]}
directory: {file.directory: [name: /srv/t/tree/, user: ops, dir_mode: 750, file_mode: 640, recurse: [user, mode]]}
kept: {file.managed: [name: /srv/t/spool/sub/kept, contents: x, require_in: [file: cleaned]]}
cleaned: {file.directory: [name: /srv/t/spool, clean: true, exclude_pat: 'E@\.log$']}
recursed: {file.recurse: [name: /srv/t/site, source: 'salt://site', user: ops, file_mode: 600, clean: true, include_empty: true, keep_symlinks: true]}
linked: {file.symlink: [name: /srv/t/current, target: tree, user: ops]}
absent: {file.absent: [name: /srv/t/gone]}
touched: {file.touch: [name: /srv/t/stamp, mtime: 1000000000]}
copied: {file.copy: [name: /srv/t/copy, source: /srv/t/origin, user: ops]}
copied-tree: {file.copy: [name: /srv/t/copies/tree, source: /srv/t/tree, makedirs: true, preserve: true]}
renamed: {file.rename: [name: /srv/t/renamed, source: /srv/t/to-rename, force: true]}
appended: {file.append: [name: /srv/t/text, text: [last]]}
prepended: {file.prepend: [name: /srv/t/text, text: first]}
replaced: {file.replace: [name: /srv/t/text, pattern: '^port=\d+', repl: port=22]}
line: {file.line: [name: /srv/t/text, mode: delete, match: junk]}
block: {file.blockreplace: [name: /srv/t/text, marker_start: '<<', marker_end: '>>', content: inside, backup: false]}
commented: {file.comment: [name: /srv/t/text, regex: ^off$, backup: false]}
uncommented: {file.uncomment: [name: /srv/t/text, regex: ^up$, backup: false]}
keyvalue: {file.keyvalue: [name: /srv/t/text, key: k, value: v, uncomment: '# ']}
`

const disorder = `cd /srv/t
printf 'port=1\njunk\n<<\n>>\noff\n#up\n# k=0\n' >text; chown ops:ops text; chmod 604 text
echo '{"a": 1}' >data.json
echo bad | tee checked large local to-rename stamp >/dev/null
mkdir -p tree/sub spool/sub/old site/stray gone/sub; touch tree/sub/f spool/sub/kept spool/sub/a.log spool/junk
chmod 2755 tree; chown root tree/sub/f; ln -sfn /etc current; ln -sf /etc/passwd tree/link
: >spool/sub/kept; rm -rf copy copies deep site/css`

const order = `cd /srv/t
is() { [ "$1" = "$2" ] || { echo "got '$1', want '$2'"; exit 1; }; }
meta() { stat -c '%a %U' "$@" | xargs; }
is "$(cat deep/conf checked local copy renamed site/css/main.css site/home | xargs)" 'web1:80 good origin origin bad body index'
is "$(meta deep deep/conf local copy text)" '750 ops 4750 ops 751 root 751 ops 604 ops'
is "$(meta tree tree/sub/f copies/tree/sub/f /etc/passwd current site/index site/empty)" '750 ops 640 ops 640 ops 644 root 777 ops 600 ops 755 ops'
is "$(wc -c <large) $(stat -c %Y stamp) $(readlink current) $(readlink site/home)" '400000 1000000000 tree index'
is "$(tr -d ' \n' <data.json)" '{"a":1,"b":{"c":2}}'
is "$(xargs <text)" 'first port=22 << inside >> #off up k=v last'
is "$(find spool -mindepth 1 | sort | xargs)" 'spool/sub spool/sub/a.log spool/sub/kept'
is "$(ls -d gone to-rename site/stray 2>/dev/null; find . -name '.plan*')" ''`

// A step shares its host with the others.
type step struct {
	name string
	run  func(*testing.T, *plantest.Project)
}

// everyDistro holds the steps that depend on a host's shell and tools.
var everyDistro = []step{
	{"every state", testEveryState},
	{"changes", testChanges},
	{"awkward names", testAwkwardNames},
	{"functions", testFunctions},
	{"in place", testInPlace},
	{"special files", testSpecialFiles},
	{"edits on a full disk", testEditsOnAFullDisk},
	{"directory modes", testDirectoryModes},
	{"unreadable", testUnreadable},
	{"full disk", testFullDisk},
}

var debianOnly = []step{
	{"every state through sudo", func(t *testing.T, p *plantest.Project) { testEveryState(t, p.AsSudo()) }},
	{"refusals", testRefusals},
	{"not ready", testNotReady},
	{"hash of a file of the roots", testHashOfARootsFile},
	{"clean", testCleanSparesRequired},
	{"URLs", testURLs},
	{"cut link", testCutLink},
	{"append to a log", testAppendToALog},
	{"killed in a large edit", testKilledInALargeEdit},
	{"killed before a large edit", testKilledBeforeALargeEdit},
	{"private on the way", testPrivateOnTheWay},
	{"noexec scratch", testNoexecScratch},
	{"many states", testManyStates},
}

func TestDistroFiles(t *testing.T) {
	t.Parallel()
	plantest.EachToolset(t, func(t *testing.T, d testenv.Distro) {
		fleet, steps := plantest.OnDistro(t, d).Fleet, everyDistro
		if d == testenv.Debian12 {
			steps = slices.Concat(steps, debianOnly)
		}
		for _, step := range steps {
			t.Run(step.name, func(t *testing.T) {
				p := plantest.New(t, fleet)
				p.Sh("rm -rf /srv/t; mkdir -p /srv/t")
				step.run(t, p)
			})
		}
	})
}

func testEveryState(t *testing.T, p *plantest.Project) {
	p.Write("conf.j2", "{{ grains.id }}:{{ port }}\n")
	p.Write("large", strings.Repeat("\x00\xff", 200000))
	p.Write("pillar/top.sls", "base: {'*': [app]}")
	p.Write("pillar/app.sls", "app: {text: good}")
	p.Write("site/css/main.css", "body\n")
	site := filepath.Dir(p.Write("site/index", "index\n"))
	if err := errors.Join(os.Symlink("index", filepath.Join(site, "home")), os.Mkdir(filepath.Join(site, "empty"), 0o755)); err != nil {
		t.Fatal(err)
	}
	p.Sh("set -e; echo origin >/srv/t/origin; chmod 751 /srv/t/origin\n" + disorder + "\ntouch -t 200101010000 stamp")
	p.CheckUndo(plantest.Lifecycle{
		SLS: everyState, Verify: order, Snapshot: "stat -c %Y /srv/t/stamp",
		Undoes: "file.managed file.serialize file.directory file.recurse file.symlink file.absent file.touch file.copy file.rename file.append file.prepend file.replace file.line file.blockreplace file.comment file.uncomment file.keyvalue",
	})
	passes := p.Lifecycle(t, plantest.Lifecycle{
		SLS: everyState, Verify: order, Drift: disorder,
		Snapshot: "find /srv/t -exec stat -c '%n %a %U %s %i %Y' {} +",
	})
	for pass, states := range map[string]plantest.States{"predicted": passes.Predicted, "applied": passes.Applied, "mended": passes.Mended} {
		if len(states.Changed()) != strings.Count(everyState, "{file.") {
			t.Errorf("%s: not every state changed:%v", pass, states)
		}
	}
}

func testChanges(t *testing.T, p *plantest.Project) {
	p.Sh(`cd /srv/t; echo old | tee edited secret backed-up plain mounted >/dev/null; ln -s plain link; printf '\0' >binary; touch file covered
		mount --bind mounted covered; echo '{a: 1, mode: 0644}' >merged`)
	defer p.Sh("umount /srv/t/covered")
	p.Write("source", "new\n")
	states := p.Apply(`
literal: {file.managed: [name: /srv/t/literal, contents: [1, ü], encoding: latin-1]}
sourced: {file.managed: [name: /srv/t/sourced, source: 'salt://source', user: root, group: ops]}
empty: {file.managed: [name: /srv/t/empty, mode: '0600', user: 1]}
edited: {file.managed: [name: /srv/t/edited, contents: new, mode: 0640]}
secret: {file.managed: [name: /srv/t/secret, contents: new, show_changes: false]}
backed-up: {file.managed: [name: /srv/t/backed-up, contents: new, backup: minion, show_changes: false]}
covered: {file.managed: [name: /srv/t/covered, contents: new, show_changes: false]}
link: {file.managed: [name: /srv/t/link, contents: new, follow_symlinks: false]}
binary: {file.managed: [name: /srv/t/binary, contents: new]}
home: {file.managed: [name: ~ops/note, contents: new]}
merged: {file.serialize: [name: /srv/t/merged, dataset: {a: 2}, merge_if_exists: true]}
forced: {file.directory: [name: /srv/t/file, force: true]}
aside: {file.symlink: [name: /srv/t/edited, target: -x, backupname: edited.old]}
exists: {file.exists: [name: /srv/t/edited.old]}
missing: {file.missing: [name: /srv/t/edited]}
/srv/t/shallow:
  file.managed:
    - contents: "{{ '{{ word }}' }}"
    - template: jinja
    - context:
      word: indented too little
`)
	for id, want := range map[string]string{
		"literal": `{'diff': 'New file'}`,
		"sourced": `{'diff': 'New file', 'group': 'ops', 'mode': '0644'}`,
		"empty":   `{'new': 'file /srv/t/empty created', 'user': 1}`,
		"edited":  `{'diff': '--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n', 'mode': '0640'}`,
		"secret":  `{'diff': '<show_changes=False>'}`,
		"link":    `{'diff': 'Replace symbolic link with regular file'}`,
		"binary":  `{'diff': 'Replace binary file with text file'}`,
		"merged":  `{'diff': {'a': {'new': 2, 'old': 1}}}`,
		"forced":  `{'forced': 'File was forcibly replaced', '/srv/t/file': {'directory': 'new'}}`,
		"aside":   `{'new': '/srv/t/edited'}`,
	} {
		if got := value.Repr(states[id].Changes); got != want {
			t.Errorf("%s: got %s, want %s", id, got, want)
		}
	}
	if got := p.Sh("cat /srv/t/merged"); got != "a: 2\nmode: 420" {
		t.Errorf("the merge changed what an octal number means: %q", got)
	}
	got := p.Sh("cd /srv/t; cat shallow literal plain link mounted ~ops/note /var/cache/salt/minion/file_backup/srv/t/backed-up_*")
	if got != "indented too little\n1\n\xfc\nold\nnew\nnew\nnew\nold" || len(states.Failed()) > 0 {
		t.Errorf("the files hold %q after%v", got, states)
	}
}

func testRefusals(t *testing.T, p *plantest.Project) {
	p.Sh(`cd /srv/t; mkdir -p dir/sub; echo old >file; mkfifo fifo; printf '\0' >binary`)
	p.Write("linking/file", "x")
	if err := os.Symlink("file", filepath.Join(p.Root, "linking", "sub")); err != nil {
		t.Fatal(err)
	}
	snapshot := "find /srv/t -mindepth 1 -exec stat -c '%n %a %s %i' {} +"
	before := p.Sh(snapshot)
	refusals := map[string]string{
		"Parent directory not present": "file.managed: [name: /srv/t/no/f, contents: x]",
		"User ghost is not available":  "file.managed: [name: /srv/t/new/f, contents: x, user: ghost, makedirs: true]",
		"not found in saltenv":         "file.managed: [name: /srv/t/file, source: 'salt://none']",
		"Pillar a.b does not exist":    "file.managed: [name: /srv/t/file, contents_pillar: a.b]",
		"is a directory":               "file.managed: [name: /srv/t/dir, contents: x]",
		"not a regular file":           "file.managed: [name: /srv/t/fifo, contents: x]",
		"not an absolute path":         "file.managed: [name: file, contents: x]",
		"execution failed\nno good":    "file.managed: [name: /srv/t/file, contents: x, check_cmd: 'echo no good; false']",
		"No directory to create":       "file.directory: [name: /srv/t/a/b]",
		"exists and is a file":         "file.directory: [name: /srv/t/file]",
		"Directory exists where":       "file.symlink: [name: /srv/t/dir, target: x]",
		"be; set force_symlinks":       "file.recurse: [name: /srv/t/dir, source: 'salt://linking', keep_symlinks: true]",
		"one holds the other":          "file.rename: [name: /srv/t/dir, source: /srv/t/dir/sub, force: true]",
		"on a binary file":             "file.replace: [name: /srv/t/binary, pattern: a, repl: b]",
		"Pattern not found":            "file.comment: [name: /srv/t/file, regex: none]",
		"none does not exist":          "file.exists: [name: /srv/t/none]",
		"file exists":                  "file.missing: [name: /srv/t/file]",
	}
	comments := slices.Sorted(maps.Keys(refusals))
	var sls strings.Builder
	for i, comment := range comments {
		fmt.Fprintf(&sls, "s%d: {%s}\n", i, refusals[comment])
	}
	states := p.Apply(sls.String())
	for i, comment := range comments {
		if state := states[fmt.Sprint("s", i)]; !state.Failed() || state.Changed() || !strings.Contains(state.Comment, comment) {
			t.Errorf("want a failure with %q, got %v", comment, state)
		}
	}
	if after := p.Sh(snapshot); after != before {
		t.Errorf("the files went from\n%s\nto\n%s", before, after)
	}
}

func testAwkwardNames(t *testing.T, p *plantest.Project) {
	pieces := []string{"-", " ", "'", `"`, "\n", `\`, "$(touch /srv/t/ran)", "`touch /srv/t/ran`", "*", ";", "ü", "%s", "a"}
	words := rapid.SliceOfN(rapid.SampledFrom(pieces), 2, 6)
	// Each subtest's name seeds other words.
	var sls strings.Builder
	var checks []string
	for i := range 6 {
		text := strings.Join(words.Example(i+len(t.Name())), "") + "."
		name := strings.ReplaceAll(text, "/", "_")
		dir := fmt.Sprintf("/srv/t/%d/%s", i, name)
		sls.WriteString(strings.NewReplacer("ID", fmt.Sprint(i), "DIR", strings.Trim(strconv.Quote(dir+"/"), `"`), "TEXT", strconv.Quote(text), "NAME", strconv.Quote(name)).Replace(`
dID: {file.directory: [name: "DIR", makedirs: true, user: ops, recurse: [user], clean: true, exclude_pat: '?']}
fID: {file.managed: [name: "DIRf", contents: TEXT, contents_newline: false, user: ops, check_cmd: test -s, tmp_ext: NAME]}
lID: {file.symlink: [name: "DIRl", target: TEXT, user: ops]}
{% if not opts.test %}
cID: {file.copy: [name: "DIRc", source: "DIRf", preserve: true]}
aID: {file.append: [name: "DIRc", text: added]}
{% endif %}
gID: {file.absent: [name: "DIRgone*"]}
`))
		checks = append(checks, fmt.Sprintf(`cd %[1]s; printf %%s %[2]s | cmp - f; [ "$(readlink l)" = %[2]s ]; grep -q added c`, shell.Quote(dir), shell.Quote(text)))
	}
	p.Lifecycle(t, plantest.Lifecycle{SLS: sls.String(), Verify: strings.Join(checks, "\n") + "\n[ ! -e /srv/t/ran ]"})
}
