package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by scripts/dist.sh. Other builds have the one that Go records.
var version string

func versionLine() string {
	var recorded string
	if info, found := debug.ReadBuildInfo(); found {
		recorded = info.Main.Version
	}
	return fmt.Sprintf("plan %s (%s, %s/%s)", cmp.Or(version, recorded, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
