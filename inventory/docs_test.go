package inventory

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualsExamplesLoad(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/inventory.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("SUDO_PASSWORD", "a: #1")
	var got []string
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllSubmatch(page, -1) {
		inFolder(t, files{"example": string(block[1])})
		inv := load(t, "example")
		got = append(got, strings.Join(matching(t, inv, "not web*", ""), " ")+"; "+inv.Hosts()[0].Endpoint.SudoPassword)
	}
	if want := "cache1 db1 gate; a: #1 | db1; a: #1 | 10.0.0.5 2001:db8::5;  | db1;  | alpine1 legacy1 legacy2; "; strings.Join(got, " | ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
