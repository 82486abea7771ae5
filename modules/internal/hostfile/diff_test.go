package hostfile

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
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

func TestLargeDiffAgreesWithTheSmallOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var before, after strings.Builder
		edits := rapid.MapOfN(rapid.IntRange(0, 2999), rapid.SampledFrom([]string{"", "x\n", "x\ny\n"}), 0, 12).Draw(t, "edits")
		for i := range 3000 {
			line := fmt.Sprintln(i)
			before.WriteString(line)
			if edit, edited := edits[i]; edited {
				line = edit
			}
			after.WriteString(line)
		}
		if got, want := diffLarge(before.String(), after.String()), Diff(before.String(), after.String()); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestLargeDiffIsCut(t *testing.T) {
	for _, line := range []string{"b\n", "b\n" + strings.Repeat("a\n", 9), strings.Repeat("b", 2*MaxDiff)} {
		after := strings.Repeat(line, 4*MaxDiff/len(line))
		if diff := diffLarge(strings.ReplaceAll(after, "b", "c"), after); len(diff) > MaxDiff+len(cutNote) || strings.Count(diff, cutNote) != 1 {
			t.Errorf("%.9q: the diff has %d bytes, and ends in %q", line, len(diff), diff[max(0, len(diff)-50):])
		}
	}
}
