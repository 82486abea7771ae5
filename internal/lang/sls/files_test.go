package sls

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

func TestFilesStayInsideTheRoots(t *testing.T) {
	p, outside := newProject(t, "-- d/a --\nA\n-- more/d/b --\n-- more/d/a --\nhidden\n-- dev/d/a --\nin dev"), newProject(t, "secret")
	for link, target := range map[string]string{"d/out": outside.dir, "d/in": p.path("dev/d"), "d/loop": "."} {
		check(t, os.Symlink(target, p.path(link)))
	}
	files := p.Files(web1())
	for url, size := range map[string]int64{"salt://d/a": 2, "salt:///d/../d/a": 2, "salt://d/a?saltenv=dev": 7, "salt://d/in/a": 7} {
		if content, err := files.Open(url); err != nil || content.Size != size {
			t.Errorf("%s: got %d bytes, %v", url, content.Size, err)
		}
	}
	for _, url := range []string{"salt://d/out/main.sls", "salt://../" + filepath.Base(outside.dir) + "/main.sls"} {
		_, err := files.Open(url)
		holds(t, err, "out of the roots")
	}
	_, err := files.List("salt://d/out")
	holds(t, err, "out of the roots")
	for _, url := range []string{"salt://d", "salt://d/a/b", "salt://" + outside.path("main.sls")} {
		if _, err := files.Open(url); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v", url, err)
		}
	}
	entries, err := files.List("salt://d")
	check(t, err)
	listed := ""
	for _, entry := range entries {
		listed += fmt.Sprintf("%s%.1s ", entry.Path, entry.Mode)
	}
	same(t, listed, "a- b- inL in/a- loopL outL ")
}

func TestFileTemplates(t *testing.T) {
	p := newProject(t, "-- d/t --\n\ufeff{% do ports.append(2) %}{{ ports }} {{ tpldir }}\r\n{{ grains.id }}\r\n-- bin --\n\x00{{\r\n")
	vars := value.MapOf("ports", value.NewList(1))
	for url, want := range map[string]string{"salt://d/t": "\ufeff[1, 2] d\nweb1\n", "salt://bin": "\x00{{\r\n\n", "": "[1]"} {
		got, err := p.Files(web1()).Render(t.Context(), modules.Template{URL: url, Text: "{{ ports }}", Vars: vars})
		check(t, err)
		same(t, got, want)
	}
}

func TestRostersReadTheEnvironment(t *testing.T) {
	t.Setenv("ROSTER_USER", "ann")
	got, err := newProject(t, "").RenderPlain("roster", "{{ salt['environ.get']('ROSTER_USER') }} {{ salt.environ.get('ROSTER_UNSET', default=22) }}")
	check(t, err)
	same(t, got, "ann 22")
}

func TestOnReadTellsOfEachFileOnce(t *testing.T) {
	p := newProject(t, "a: test.nop\n-- empty --\n-- unused.sls --")
	p.compile(t, "main")
	var told []string
	p.OnRead(func(read Read) { told = append(told, filepath.Base(read.Path)) })
	for _, url := range []string{"salt://main.sls", "salt://empty", "salt://empty"} {
		_, err := p.Files(web1()).Open(url)
		check(t, err)
	}
	same(t, fmt.Sprint(told), "[main.sls empty]")
}
