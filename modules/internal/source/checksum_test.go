package source

import (
	"strings"
	"testing"
)

func TestParseSum(t *testing.T) {
	digits := strings.Repeat("aB", 20)
	for text, want := range map[string]string{digits: "sha1", "SHA1 = " + digits: "sha1", "md5=" + digits: "", digits[2:]: "", "sha1=": "", "": ""} {
		if sum, err := parseSum(text); sum.Algorithm != want || (err == nil) != (want != "") || (err == nil && sum.Hex != strings.ToLower(digits)) {
			t.Errorf("parseSum(%q) = %v, %v", text, sum, err)
		}
	}
}

func TestPickSum(t *testing.T) {
	sum := func(digit string) string { return strings.Repeat(digit, 32) }
	text := "# sums\n" + sum("1") + "  my-app.tgz\n" + sum("2") + " *./dist/app.tgz\nMD5 (b.zip) = " + sum("3") + "\nc.zip " + sum("4") + "\n"
	for _, test := range []struct{ hashName, target, url, want string }{
		{"", "/opt/x", "http://h/app.tgz", "2"},
		{"", "/opt/b.zip", "http://h/app.tgz", "3"},
		{"c.zip", "/opt/b.zip", "http://h/app.tgz", "4"},
		{"", "", "http://h/other", "1"},
	} {
		if got, _ := pickSum(text, test.hashName, test.target, test.url); got.Hex != sum(test.want) {
			t.Errorf("%+v: got %s", test, got.Hex)
		}
	}
}

func FuzzPickSum(f *testing.F) {
	f.Add(strings.Repeat("a", 64)+"  app\n", "app")
	f.Fuzz(func(t *testing.T, text, name string) {
		if sum, found := pickSum(text, name, name); found && !strings.Contains(strings.ToLower(text), sum.Hex) {
			t.Errorf("%s is not in the text", sum.Hex)
		}
	})
}
