package hostfile

import (
	"fmt"
	"slices"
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
		// The longest run wins, also where that makes the diff longer. Of equal ones, the first does.
		{lines("a x b x c p q "), lines("p q a y b y c "), "--- \n+++ \n@@ -1,7 +1,7 @@\n-a\n-x\n-b\n-x\n-c\n p\n q\n+a\n+y\n+b\n+y\n+c\n"},
		{lines("a b a "), "a\n", "--- \n+++ \n@@ -1,3 +1 @@\n a\n-b\n-a\n"},
		{"a\n", lines("b a a "), "--- \n+++ \n@@ -1 +1,3 @@\n+b\n a\n+a\n"},
	} {
		if got := Diff(test.before, test.after); got != test.want {
			t.Errorf("Diff(%q, %q) = %q, want %q", test.before, test.after, got, test.want)
		}
	}
}

func TestPopularLinesAloneMakeNoRun(t *testing.T) {
	blank := strings.Repeat("\n", popularFrom)
	if diff := Diff("old\n"+blank+"x\n", "new\n"+blank+"y\n"); !strings.Contains(diff, "@@ -1,202 +1,202 @@\n-old\n-\n") {
		t.Errorf("got %.80q", diff)
	}
}

func patched(before, after []string) []string {
	var lines []string
	at := 0
	for _, edit := range lineEdits(before, after) {
		lines, at = append(append(lines, before[at:edit.Start]...), after[edit.ReplStart:edit.ReplEnd]...), edit.End
	}
	return append(lines, before[at:]...)
}

func TestEditsMakeTheNewText(t *testing.T) {
	text := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 0, 2*popularFrom)
	rapid.Check(t, func(t *rapid.T) {
		before, after := text.Draw(t, "before"), text.Draw(t, "after")
		if got := patched(before, after); !slices.Equal(got, after) {
			t.Fatalf("got %v", got)
		}
	})
	// Each run of these is one line long, so finding them all uses up the steps.
	var before, after []string
	for i := range 4000 {
		before, after = append(before, fmt.Sprint(i), "old"), append(after, fmt.Sprint(i), "new")
	}
	if !slices.Equal(patched(before, after), after) {
		t.Error("the edits that follow the last step are wrong")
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
