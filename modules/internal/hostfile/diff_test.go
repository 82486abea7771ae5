package hostfile

import (
	"strings"
	"testing"
)

func TestDiffHasDifflibsFormat(t *testing.T) {
	lines := func(text string) string { return strings.ReplaceAll(text, " ", "\n") }
	for _, test := range []struct{ before, after, want string }{
		{"a\n", "a\n", ""},
		{"", "a\n", "--- \n+++ \n@@ -0,0 +1 @@\n+a\n"},
		{"a\nb\n", "", "--- \n+++ \n@@ -1,2 +0,0 @@\n-a\n-b\n"},
		{"a", "b", "--- \n+++ \n@@ -1 +1 @@\n-a+b"},
		{"\xe4\n", "b\n", "--- \n+++ \n@@ -1 +1 @@\n-ä\n+b\n"},
		{lines("a 1 2 3 4 5 6 b "), lines("1 2 3 4 5 6 "), "--- \n+++ \n@@ -1,8 +1,6 @@\n-a\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n"},
		{lines("a 1 2 3 4 5 6 7 b "), lines("1 2 3 4 5 6 7 "), "--- \n+++ \n@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-b\n"},
	} {
		if got := Diff(test.before, test.after); got != test.want {
			t.Errorf("Diff(%q, %q) = %q, want %q", test.before, test.after, got, test.want)
		}
	}
}

func TestIsText(t *testing.T) {
	for text, want := range map[string]bool{"": true, "gr\xfc\xdfe dich": true, strings.Repeat("語", 400): true, "a\x00": false, "\xff\xfe\x01a": false} {
		if IsText(text) != want {
			t.Errorf("IsText(%.12q) is not %v", text, want)
		}
	}
}

func FuzzParseEntry(f *testing.F) {
	f.Add("a1ff:1:0:0:7:1:2:3:root:UNKNOWN:/a:b" + endOfName + "'/a:b' -> 'c'")
	f.Fuzz(func(t *testing.T, record string) {
		if entry, err := parseEntry(record); err == nil && entry.target != "" && int64(len(entry.target)) != entry.Size {
			t.Errorf("the target %q has not the link's size", entry.target)
		}
	})
}
