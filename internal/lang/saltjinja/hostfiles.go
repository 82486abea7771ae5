package saltjinja

import (
	"strings"
	"unicode/utf8"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

// hostFileFilters are the hostFilters that make something of a function's answer.
func hostFileFilters() table {
	return table{
		"is_empty": jinja.Define("filename", func(a jinja.Args) value.Value {
			return isFile(a, "filename") && part(callSalt(a, "file.stats", nil, a.Text("filename")), "size") == 0
		}),
		"is_text_file": jinja.Define("fp_, blocksize=512", func(a jinja.Args) value.Value {
			return isFile(a, "fp_") && startsAsText(a, "fp_", a.Int("blocksize"), true)
		}),
		"is_bin_file": jinja.Define("path", func(a jinja.Args) value.Value {
			return isFile(a, "path") && !startsAsText(a, "path", 2048, false)
		}),
		"list_files": jinja.Define("directory", func(a jinja.Args) value.Value {
			if found := callSalt(a, "file.find", nil, a.Text("directory")); a.Truth(found) {
				return found
			}
			return value.NewList(a.Text("directory"))
		}),
		"get_uid": jinja.Define("user=None", func(a jinja.Args) value.Value {
			if a.Get("user") == nil {
				return callSalt(a, "grains.get", nil, "uid")
			}
			return part(callSalt(a, "user.info", nil, a.Text("user")), "uid")
		}),
		"dns_check": jinja.Define("addr, port, safe=False, ipv6=None", dnsCheck),
	}
}

func part(v value.Value, key string) value.Value {
	v, _ = value.Traverse(v, key, ":")
	return v
}

func isFile(a jinja.Args, parameter string) bool {
	return a.Truth(callSalt(a, "file.file_exists", nil, a.Text(parameter)))
}

// startsAsText looks at a file's first bytes. With anyCharset, they need only be mostly ASCII.
func startsAsText(a jinja.Args, parameter string, size int, anyCharset bool) bool {
	start := value.Str(callSalt(a, "file.seek_read", nil, a.Text(parameter), size, 0))
	odd := 0
	for i, r := range start {
		if r == utf8.RuneError && !utf8.FullRuneInString(start[i:]) {
			break // the last character was cut
		}
		if r == utf8.RuneError {
			odd++
		}
	}
	return !strings.Contains(start, "\x00") && (odd == 0 || (anyCharset && odd*10 <= len(start)*3))
}

// dnsCheck returns a name's first address. Salt prefers one that takes a connection to the port.
func dnsCheck(a jinja.Args) value.Value {
	lookups := []string{"dnsutil.A", "dnsutil.AAAA"}
	if a.Bool("ipv6") {
		lookups = []string{"dnsutil.AAAA", "dnsutil.A"}
	} else if a.Get("ipv6") != nil {
		lookups = lookups[:1]
	}
	for _, function := range lookups {
		if address, found := part(callSalt(a, function, nil, a.Text("addr")), "0").(string); found && strings.Contains(address, ":") {
			return "[" + address + "]"
		} else if found {
			return address
		}
	}
	a.Fail("DNS lookup of '%s' failed", a.Text("addr"))
	return nil
}
