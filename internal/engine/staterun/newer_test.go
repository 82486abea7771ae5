package staterun_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/enginetest"
	"github.com/sshplan/sshplan/internal/value"
)

func TestAChangeThatIsIgnoredFiresNothing(t *testing.T) {
	for contents, want := range map[string]string{`b  =  2\n\na=1 # note\n`: "", `# note\na=1\nb = 2\n`: "", `a=2\nb = 2\n`: "fired", `a=1\n`: "fired"} {
		r := enginetest.New(t)
		r.Write("conf", "a=1\nb = 2\n")
		r.Write("main.sls", `
conf: {file.managed: [name: $DIR/conf, contents: "`+contents+`", ignore_whitespace: true, ignore_comment_characters: '#']}
restart: {cmd.run: [name: echo fired >$DIR/log, onchanges: [conf]]}`)
		ret, _, _ := apply(t, r, nil)
		enginetest.Equal(t, contents, []any{ret.States[0].Changed(), r.Words("log")}, []any{true, want})
	}
}

func TestArgumentsOfNewerReleases(t *testing.T) {
	r := enginetest.New(t)
	for _, dir := range []string{"own", "common"} {
		if err := os.Mkdir(filepath.Join(r.Dir, dir), 0o700); err != nil {
			t.Fatal(err)
		}
		r.Write(dir+"/both", dir)
		r.Write(dir+"/"+dir, dir)
	}
	r.Write("main.sls", `
$DIR/new: {file.managed: [contents: hello, new_file_diff: true]}
$DIR/keys: {file.keyvalue: [key: a, value: b, create_if_missing: true]}
$DIR/merged: {file.recurse: [source: ['salt://own', 'salt://absent', 'salt://common'], merge: true]}
fails: {test.configurable_test_state: [result: false, allow_test_mode_failure: true, prereq_in: [never]]}
never: test.nop`)
	ret, _, _ := apply(t, r, nil)
	if diff, _ := ret.States[0].Changes.Get("diff"); !strings.Contains(value.Str(diff), "+hello") {
		t.Errorf("the diff is %v", diff)
	}
	enginetest.Equal(t, "files", []string{r.Words("keys"), r.Words("merged/both"), r.Words("merged/own"), r.Words("merged/common")}, "[a=b own own common]")
	enginetest.Equal(t, "the prereq of a failed prediction", ret.States[3].Comment, "One or more requisite failed: main.fails")
}
