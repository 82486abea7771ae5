package pkg

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// everything is the subject that stands for all packages. Its answer leaves out what they provide.
const everything = "*"

// recordsKind asks which manager a host has, and for the records of a package
// and of those that provide it. An answer starts with the line "MANAGER ARCH".
var recordsKind = &modules.ProbeKind{Name: "pkg.records", Script: listRecords, Split: splitRecords}

// askManager prints only that line, without the cost of reading the database.
var askManager = forManager(func(db *database) string {
	if db.native == "" {
		return `echo "$manager"`
	}
	return `printf '%s ' "$manager"; ` + db.native
})

// chooseDatabase prints that line, and sets what records.sh needs.
var chooseDatabase = forManager(func(db *database) string {
	header := `echo "$manager"`
	// dpkg's own record tells the architecture, which saves a process.
	if db.native != "" && db != dpkg {
		header = `echo "$manager $(` + db.native + `)"`
	}
	edge, every := "", ""
	if db.providesApart {
		edge, every = "\t", "install ok "
	}
	return header + "; edge=" + shell.Quote(edge) + " every=" + shell.Quote(every) + "\n" + shell.Function("plan_search", db.search)
})

// forManager returns a maker of sh that runs the text for the host's database, so that no round trip is spent
// on finding out which that is. On a host without a driver, it prints the manager's name and exits.
// The text is made when first needed, as Go does not see that it depends on the databases' variables.
func forManager(text func(*database) string) func() string {
	return sync.OnceValue(func() string { return managerSwitch(text) })
}

func managerSwitch(text func(*database) string) string {
	var databases []*database
	programs := map[*database][]string{}
	for _, program := range slices.Sorted(maps.Keys(drivers)) {
		db := drivers[program].database()
		if programs[db] == nil {
			databases = append(databases, db)
		}
		programs[db] = append(programs[db], string(program))
	}
	var script strings.Builder
	script.WriteString(platform.DetectPackager + "case $manager in\n")
	for _, db := range databases {
		script.WriteString(strings.Join(programs[db], "|") + ") " + text(db) + ";;\n")
	}
	script.WriteString("*) echo \"$manager\"; exit 0;;\nesac\n")
	return script.String()
}

const queryFailed = "!failed"

// listRecords has grep drop most of the lines that were not asked for.
func listRecords(subjects []string) string {
	const mostPatterns = 20000 // they must fit a command line
	patterns := newCommand("set", "--", "-e", queryFailed, "-e", "\tdpkg\t")
	if len(subjects) > mostPatterns {
		subjects = nil
		patterns.add("-e", "")
	}
	for _, subject := range subjects {
		if subject == everything {
			*patterns = append(*patterns, "-e", `"$every"`)
			continue
		}
		// Whether ":" or "." sets off an architecture depends on the host.
		debian, _ := dpkg.splitArch(subject)
		redHat, _ := rpm.splitArch(subject)
		for _, name := range slices.Compact([]string{debian, redHat}) {
			*patterns = append(*patterns, "-e", `"$edge"`+shell.Quote(name)+`"$edge"`)
		}
	}
	return chooseDatabase() + patterns.String() + "\n" + recordsScript.With(shell.Vars{"failed": queryFailed})
}

// splitRecords gives each subject its lines. Of the names that a package provides, a line keeps only the subject.
func splitRecords(subjects []string, merged modules.Output) ([]modules.Output, error) {
	header, body, _ := strings.Cut(merged.Stdout, "\n")
	program, _, _ := strings.Cut(header, " ")
	d := drivers[platform.Packager(program)]
	same := func(answer modules.Output) []modules.Output {
		return slices.Repeat([]modules.Output{answer}, len(subjects))
	}
	switch {
	case merged.Truncated:
		return same(modules.Output{Status: 1, Stderr: "the list is too long"}), nil
	case merged.Status != 0 || merged.TimedOut || strings.HasSuffix(body, queryFailed+"\n"):
		return same(modules.Output{Status: max(merged.Status, 1), Stderr: merged.Stderr}), nil
	case d == nil:
		return same(modules.Output{Stdout: header + "\n"}), nil
	}
	db := d.database()
	if db.complaint != "" && strings.Contains("\n"+merged.Stderr, "\n"+db.complaint) {
		return same(modules.Output{Status: 1, Stderr: merged.Stderr}), nil
	}

	linesOf := map[string]*strings.Builder{}
	for _, subject := range subjects {
		name, _ := db.splitArch(subject)
		linesOf[name] = new(strings.Builder)
	}
	note := func(subject string, r record, provides string) {
		if lines := linesOf[subject]; lines != nil {
			r.provides = provides
			lines.WriteString(r.line())
		}
	}
	for line := range strings.Lines(body) {
		r, ok := parseRecord(line)
		if !ok {
			continue
		}
		if r.name == "dpkg" && header == string(platform.Apt) && r.present() {
			header += " " + r.arch
		}
		if !db.providesApart || r.provides == "" {
			note(r.name, r, "")
			note(everything, r, "")
		}
		for _, name := range r.provided() {
			note(name, r, name)
		}
	}
	answers := make([]modules.Output, len(subjects))
	for i, subject := range subjects {
		name, _ := db.splitArch(subject)
		answers[i].Stdout = header + "\n" + linesOf[name].String()
	}
	return answers, nil
}

// recordProbes asks about packages, or without names only for the manager.
func recordProbes(names []string) []modules.Probe {
	switch {
	case len(names) == 0:
		return []modules.Probe{{Name: "pkg.manager", Script: askManager()}}
	case slices.ContainsFunc(names, isPattern):
		names = []string{everything}
	}
	return probesOf(recordsKind, names)
}

func probesOf(kind *modules.ProbeKind, subjects []string) []modules.Probe {
	probes := make([]modules.Probe, len(subjects))
	for i, subject := range subjects {
		probes[i] = modules.Probe{Kind: kind, Subject: subject}
	}
	return probes
}

func isPattern(name string) bool { return strings.Contains(name, "*") }
