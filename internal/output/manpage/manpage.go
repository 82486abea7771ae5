// Package manpage writes man pages, in roff, from the declarations of a command line.
package manpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Section is a list of terms that no declaration gives, such as exit statuses.
type Section struct {
	Title string
	Terms []Term
}

// Term is one entry of a list.
type Term struct{ Name, Meaning string }

// Options is what the pages say besides the declarations.
type Options struct {
	// Source is the program's name and version, and Date that of the release.
	Source, Date string
	// More ends the program's own page.
	More []Section
}

// Pages returns, by file name, a page for the program and one for each command that is not hidden.
func Pages(app *kong.Node, o Options) map[string]string {
	pages, commands := map[string]string{}, app.Leaves(true)
	list := Section{Title: "Commands"}
	for _, command := range commands {
		name := app.Name + "-" + command.Name
		list.Terms = append(list.Terms, Term{name + "(1)", command.Help})

		p := newPage(name, command.Help, app.Name+" "+command.Summary(), o)
		examples := p.description(command.Help + "\n\n" + command.Detail)
		p.list(arguments(command))
		p.flags(command.Flags)
		p.examples(examples)
		p.heading("See also")
		p.paragraph(app.Name + "(1) has the options that every command takes, and the exit statuses.")
		pages[name+".1"] = p.String()
	}
	summary, _, _ := strings.Cut(app.Help, "\n")
	p := newPage(app.Name, summary, app.Name+" <command> [flags]", o)
	examples := p.description(app.Help)
	p.list(list)
	p.flags(app.Flags)
	for _, section := range o.More {
		p.list(section)
	}
	p.examples(examples)
	pages[app.Name+".1"] = p.String()
	return pages
}

type page struct{ strings.Builder }

func newPage(name, summary, synopsis string, o Options) *page {
	p := &page{}
	fmt.Fprintf(p, ".TH \"%s\" 1 \"%s\" \"%s\" \"User Commands\"\n.nh\n.ad l\n", escape(strings.ToUpper(name)), o.Date, escape(o.Source))
	p.heading("Name")
	summary = strings.TrimSuffix(summary, ".")
	fmt.Fprintf(p, "%s \\- %s\n", escape(name), escape(strings.ToLower(summary[:1])+summary[1:]))
	p.heading("Synopsis")
	p.line(synopsis)
	return p
}

// Unescaped, roff would print a typographer's hyphens and quotes, which a shell does not take.
var escape = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace

func (p *page) line(text string) {
	if strings.HasPrefix(text, ".") {
		p.WriteString(`\&`) // or it would be a request
	}
	p.WriteString(escape(text) + "\n")
}

func (p *page) heading(title string) { fmt.Fprintf(p, ".SH \"%s\"\n", strings.ToUpper(title)) }

func (p *page) paragraph(text string) { p.line(strings.Join(strings.Fields(text), " ")) }

// description writes a help text's paragraphs, and returns its examples, which are set in.
func (p *page) description(help string) (examples []string) {
	p.heading("Description")
	separator := ""
	for block := range strings.SplitSeq(help, "\n\n") {
		switch {
		case strings.HasPrefix(block, " "):
			examples = append(examples, strings.Split(block, "\n")...)
		case block != "" && block != "Examples:":
			p.WriteString(separator)
			p.paragraph(block)
			separator = ".PP\n"
		}
	}
	return examples
}

func (p *page) examples(lines []string) {
	if len(lines) == 0 {
		return
	}
	p.heading("Examples")
	p.WriteString(".nf\n")
	for _, line := range lines {
		p.line(strings.TrimSpace(line))
	}
	p.WriteString(".fi\n")
}

func (p *page) list(s Section) {
	if len(s.Terms) > 0 {
		p.heading(s.Title)
		p.terms(s.Terms)
	}
}

func (p *page) terms(terms []Term) {
	for _, term := range terms {
		fmt.Fprintf(p, ".TP\n\\fB%s\\fR\n", escape(term.Name))
		p.paragraph(term.Meaning)
	}
}

func arguments(command *kong.Node) Section {
	s := Section{Title: "Arguments"}
	for _, argument := range command.Positional {
		s.Terms = append(s.Terms, Term{argument.Summary(), argument.Help})
	}
	return s
}

// flags lists those without a group first, and then each group below its title.
func (p *page) flags(flags []*kong.Flag) {
	titles, groups := []string{""}, map[string][]Term{}
	for _, flag := range flags {
		if flag.Hidden {
			continue
		}
		title := cmp.Or(flag.Group, &kong.Group{}).Title
		if !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
		groups[title] = append(groups[title], Term{flag.String(), flag.Help})
	}
	if len(groups) > 0 {
		p.heading("Options")
	}
	for _, title := range titles {
		if title != "" {
			fmt.Fprintf(p, ".SS \"%s\"\n", escape(title))
		}
		p.terms(groups[title])
	}
}
