package client

import (
	"fmt"
	"os/exec"
	"reflect"
	"testing"

	"github.com/sshplan/sshplan/modules"
)

func TestEachQuestionGetsItsOwnAnswer(t *testing.T) {
	script := Sessions(func(connection string, questions []string) string {
		text := connection + "\n"
		for _, question := range questions {
			text += fmt.Sprintf("printf '\\n%s\\n'; %s && printf '\\n%s\\n'\n", Begin, question, OK)
		}
		return text
	})
	subjects := []string{
		Subject("echo noise", "echo one"), Subject("echo refused >&2; exit 2", "echo never"), Subject("echo noise", "echo wrong >&2; false"),
		Subject("echo noise", "true"), Subject(":", "echo lost; exit"), Subject(":", "echo never"),
	}
	printed, err := exec.Command("sh", "-c", script.Script(subjects)).Output()
	if err != nil {
		t.Fatal(err)
	}
	got, err := Split(subjects, modules.Output{Stdout: string(printed)})
	want := []modules.Output{{Stdout: "one\n"}, {Status: Unavailable, Stderr: "refused"}, {Status: 1, Stderr: "wrong\n"},
		{}, {Status: 1, Stderr: "lost\n"}, {Status: Unavailable, Stderr: "lost"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if got, err := Split(subjects, modules.Output{Stdout: string(printed[:len(printed)-5])}); err == nil {
		t.Errorf("a cut answer gives %+v", got)
	}
}
