package record

// version1Probes gives, by a probe's name, the digest of its script that version 1
// of the record used as the key of its answers. It lists the probes whose script
// never varied. Stored jobs depend on it: do not update it when a script changes.
var version1Probes = map[string]string{
	"account.groups":         "90732bc3778aba30fba8",
	"account.local_groups":   "65b2fdd9e6372010de6b",
	"account.users":          "61a7a3f866c0edbdc52b",
	"environ.items":          "be920354003b61a12b9c",
	"grains":                 "6bd4e172d4c25c48a0ff",
	"network.interfaces":     "9d2a0aa7632f0994b250",
	"pkg.manager":            "0642eda671396075f64f",
	"pkgrepo.sources":        "3dfc1de09d7c5aedee76",
	"service.list":           "d24b7c4d48ff97c48a8f",
	"service.processes":      "dedb4c0b1a9daeaf2c3f",
	"system.reboot_required": "4227ee031163c9d87eb7",
	"system.time":            "d9eef37c1bb801f7aa30",
	"timezone.get_offset":    "9b84a36c4f0e2a17d038",
	"timezone.get_zone":      "a3e8f1b6a6861bdcc56c",
	"timezone.get_zonecode":  "ca9e0b1d6825298bed9a",
}
