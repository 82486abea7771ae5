package packager

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// apkVersion has a group for the numbers, the letter, the suffixes, the commit and the release.
var apkVersion = regexp.MustCompile(`^(\d+(?:\.\d+)*)([a-z]?)((?:_(?:alpha|beta|pre|rc|cvs|svn|git|hg|p)\d*)*)(?:~([0-9a-f]+))?(?:-r(\d+))?$`)

// apkSuffixes are in order. Those before the empty one mark a version that comes before its release.
var apkSuffixes = []string{"alpha", "beta", "pre", "rc", "", "cvs", "svn", "git", "hg", "p"}

// CompareApk orders two versions as apk 3 does. Texts that apk would not take for versions come first.
func CompareApk(a, b string) int {
	x, y := apkVersion.FindStringSubmatch(a), apkVersion.FindStringSubmatch(b)
	if x == nil || y == nil {
		return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
	}
	firstX, restX := span(x[1], isDigit)
	firstY, restY := span(y[1], isDigit)
	return cmp.Or(
		compareNumbers(firstX, firstY),
		slices.CompareFunc(strings.Split(restX, "."), strings.Split(restY, "."), compareApkNumbers),
		strings.Compare(x[2], y[2]),
		compareApkSuffixes(x[3], y[3]),
		strings.Compare(x[4], y[4]),
		compareOptionalNumbers(x[5], y[5]),
	)
}

// compareApkNumbers takes digits with a leading zero for a fraction.
func compareApkNumbers(a, b string) int {
	if strings.HasPrefix(a, "0") || strings.HasPrefix(b, "0") {
		return strings.Compare(a, b)
	}
	return compareNumbers(a, b)
}

func compareApkSuffixes(a, b string) int {
	for a != "" || b != "" {
		var wordA, wordB, numberA, numberB string
		wordA, a = span(strings.TrimPrefix(a, "_"), isLetter)
		wordB, b = span(strings.TrimPrefix(b, "_"), isLetter)
		numberA, a = span(a, isDigit)
		numberB, b = span(b, isDigit)
		order := cmp.Or(
			cmp.Compare(slices.Index(apkSuffixes, wordA), slices.Index(apkSuffixes, wordB)),
			cmp.Compare(apkSequel(numberA, a), apkSequel(numberB, b)),
			compareNumbers(numberA, numberB),
		)
		if order != 0 {
			return order
		}
	}
	return 0
}

// apkSequel ranks what follows a suffix's word: a number is newer than nothing, and older than a suffix such as "_p".
func apkSequel(number, rest string) int {
	next, _ := span(strings.TrimPrefix(rest, "_"), isLetter)
	switch {
	case number != "":
		return 1
	case slices.Index(apkSuffixes, next) > slices.Index(apkSuffixes, ""):
		return 2
	}
	return 0
}

// compareOptionalNumbers puts a missing number before 0.
func compareOptionalNumbers(a, b string) int {
	return cmp.Or(cmp.Compare(min(len(a), 1), min(len(b), 1)), compareNumbers(a, b))
}
