package file_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

// testFunctions calls functions from a template, in order.
func testFunctions(t *testing.T, p *plantest.Project) {
	calls := [][2]string{
		{"mkdir('@/a/b', 'ops', 'ops', '750')", "True"},
		{"makedirs('@/m/n')", "None"},
		{"write('@/a/f', 'one', 2)", `Wrote 2 lines to "@/a/f"`},
		{"append('@/a/f', args=['three'])", `Wrote 1 lines to "@/a/f"`},
		{"prepend('@/a/f', 'zero')", `Prepended 1 lines to "@/a/f"`},
		{"replace('@/a/f', 'one', '1', backup=None, show_changes=False)", "True"},
		{"replace('@/a/f', 'zero', '0', dry_run=True, show_changes=False)", "True"},
		{"line('@/a/f', mode='delete', match='^2', show_changes=False)", "True"},
		{"blockreplace('@/a/f', '<', '>', 'in\\n', append_if_not_found=True, backup=False, show_changes=False)", "True"},
		{"read('@/a/f').split()", "['zero', '1', 'three', '<', 'in', '>']"},
		{"search('@/a/f', '^thr')", "True"},
		{"search('@/none', 'x', ignore_if_missing=True)", "False"},
		{"contains('@/a/f', ' three ')", "True"},
		{"contains_regex('@/a/f', '^ree$', 'th')", "True"},
		{"contains_regex('@/a/f', '^ree$')", "False"},
		{"grep('@/a/f*', 'THREE', '-i').stdout", "three"},
		{"touch('@/e', mtime=5)", "True"},
		{"stats('@/e').mtime", "5.0"},
		{"get_hash('@/e', 'md5')", "d41d8cd98f00b204e9800998ecf8427e"},
		{"chown('@/e', 'ops', 'daemon')", "None"},
		{"set_mode('@/e', 640)", "0640"},
		{"symlink('e', '@/l')", "True"},
		{"get_user('@/l')", "ops"},
		{"get_user('@/l', False)", "root"},
		{"get_group('@/e')", "daemon"},
		{"readlink('@/l')", "e"},
		{"readlink('@/l', canonicalize=True)", "@/e"},
		{"is_link('@/l')", "True"},
		{"file_exists('@/a')", "False"},
		{"directory_exists('@/a')", "True"},
		{"copy('@/e', '@/c')", "True"},
		{"get_mode('@/c')", "0640"},
		{"copy('@/a', '@/m', recurse=True)", "True"},
		{"rename('@/c', '@/d')", "True"},
		{"move('@/d', '@/m').result", "True"},
		{"find('@/m', type='f')", "['@/m/d', '@/m/f']"},
		{"remove('@/a')", "True"},
		{"remove('@/a')", "False"},
		{"readdir('@')", "['.', '..', 'e', 'l', 'm']"},
		{"dirname('/a/b/')", "/a/b"},
		{"basename('/a/b')", "b"},
		{"join('x', '/a/', 'b')", "/a/b"},
	}
	inDir := strings.NewReplacer("@", "/srv/t").Replace
	var template strings.Builder
	for _, call := range calls {
		fmt.Fprintf(&template, "      {{ salt.file.%s }}\n", inDir(call[0]))
	}
	p.Apply("/srv/results:\n file.managed:\n  - contents: |\n" + template.String())
	results := strings.Split(p.Sh("cat /srv/results"), "\n")
	for i, call := range calls {
		if results[i] != inDir(call[1]) {
			t.Errorf("file.%s gives %s, want %s", call[0], results[i], call[1])
		}
	}
}
