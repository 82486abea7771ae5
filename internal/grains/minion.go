package grains

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"regexp"
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// The grains in this file describe Salt's agent. There is none here, but formulas read them.

var (
	pythonAnswer  = regexp.MustCompile(`^(.+)\nPython (\d+)\.(\d+)\.(\d+)(?:(a|b|rc)(\d+))?`)
	releaseLevels = map[string]string{"": "final", "a": "alpha", "b": "beta", "rc": "candidate"}
)

// addPython describes the host's Python or, without one, the release that Salt 3006 comes with.
func addPython(g *value.Map, answer string) {
	found := pythonAnswer.FindStringSubmatch(answer)
	if found == nil {
		found = pythonAnswer.FindStringSubmatch("/usr/bin/python3\nPython 3.10.0")
	}
	g.Set("pythonexecutable", found[1])
	g.Set("pythonversion", value.NewList(number(found[2]), number(found[3]), number(found[4]), releaseLevels[found[5]], number(found[6])))
}

// ServerID returns the grain server_id as Salt's get_server_id does: the last 31 bits of the ID's SHA-256.
func ServerID(id string) int {
	sum := sha256.Sum256([]byte(id))
	return int(binary.BigEndian.Uint32(sum[len(sum)-4:]) & math.MaxInt32)
}

// OnlyInSalt reports whether every Salt minion has a grain that is not read here.
// It leaves out names such as "master", which config.get also tries for options and pillar.
func OnlyInSalt(name string) bool {
	return slices.Contains([]string{"fqdns", "gpus", "num_gpus", "pythonpath", "saltpath", "zfs_feature_flags"}, name)
}
