package grains

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

func addSystem(g *value.Map, s sections) {
	g.Set("ps", "ps -efHww")
	g.Set("kernelparams", kernelParams(s["cmdline"]))
	for _, feature := range []string{"efi", "zfs_support", "transactional"} {
		g.Set(feature, slices.Contains(strings.Fields(s["features"]), feature))
	}
	g.Set("efi-secure-boot", strings.HasSuffix(s["secure-boot"], " 1"))
	byRotation := map[string][]string{}
	for _, words := range entries(s["disks"]) {
		byRotation[words[0]] = append(byRotation[words[0]], words[1])
	}
	g.Set("disks", value.Strings(byRotation["1"]))
	g.Set("ssds", value.Strings(byRotation["0"]))
}

// kernelParam ends at a space that is not in double quotes.
var kernelParam = regexp.MustCompile(`(?:[^\s"]|"[^"]*"?)+`)

// kernelParams returns pairs of a name and its value, or None.
func kernelParams(cmdline string) *value.List {
	params := value.NewList()
	for _, param := range kernelParam.FindAllString(cmdline, -1) {
		if name, text, hasValue := strings.Cut(strings.ReplaceAll(param, `"`, ""), "="); hasValue {
			params.Append(value.NewList(name, text))
		} else {
			params.Append(value.NewList(name, nil))
		}
	}
	return params
}

// localeInfo reads a name such as de_DE.UTF-8@euro. Python takes the C locale for American English.
func localeInfo(name string) *value.Map {
	name, _, _ = strings.Cut(name, "@")
	language, encoding, _ := strings.Cut(name, ".")
	if language == "" || language == "C" || language == "POSIX" {
		language = "en_US"
	}
	encoding = cmp.Or(encoding, "UTF-8")
	return value.MapOf("defaultlanguage", language, "defaultencoding", encoding, "detectedencoding", strings.ToLower(encoding), "timezone", "unknown")
}
