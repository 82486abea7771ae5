//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const checkoutDir = "../../.."

var checkout = os.DirFS(checkoutDir)

// A page is what the tests need of one Markdown file of the manual.
type page struct {
	path    string // in the checkout
	blocks  []block
	links   []string
	anchors map[string]bool
	spans   []string // of code in running text
}

// A block is a block of code. docs/testing.md says what its marks mean.
type block struct {
	line           int
	language, mark string
	text           string
}

// readManual returns the pages by path.
func readManual(t *testing.T) map[string]page {
	t.Helper()
	pages := map[string]page{}
	for _, top := range []string{"README.md", "CONTRIBUTING.md", "docs"} {
		err := fs.WalkDir(checkout, top, func(name string, _ fs.DirEntry, err error) error {
			if err == nil && path.Ext(name) == ".md" {
				pages[name] = parsePage(name, []byte(readInCheckout(t, name)))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return pages
}

func readInCheckout(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(checkout, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parsePage(name string, source []byte) page {
	p := page{path: name, anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the walker never fails
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			p.blocks = append(p.blocks, blockOf(node, source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.addAnchor(wordsOf(node, source))
		case *ast.CodeSpan:
			p.spans = append(p.spans, wordsOf(node, source))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func blockOf(node ast.Node, source []byte) block {
	b := block{text: string(node.Lines().Value(source))}
	if node.Lines().Len() > 0 {
		b.line = 1 + strings.Count(string(source[:node.Lines().At(0).Start]), "\n")
	}
	if fenced, is := node.(*ast.FencedCodeBlock); is && fenced.Info != nil {
		b.language, b.mark, _ = strings.Cut(string(fenced.Info.Value(source)), " ")
	}
	return b
}

func wordsOf(node ast.Node, source []byte) string {
	if leaf, is := node.(*ast.Text); is {
		return string(leaf.Value(source))
	}
	var words strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		words.WriteString(wordsOf(child, source))
	}
	return words.String()
}

var notInAnchor = regexp.MustCompile(`[^\w -]`)

// addAnchor follows GitHub, which numbers a heading that comes again.
func (p page) addAnchor(heading string) {
	first := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := first
	for n := 1; p.anchors[anchor]; n++ {
		anchor = first + "-" + strconv.Itoa(n)
	}
	p.anchors[anchor] = true
}

var fileHeading = regexp.MustCompile(`^(?:#!.*\n)?(?:#|//) ([\w./-]+\.\w+|Planfile|roster)(?::.*)?\n`)

// file returns the name under which the reader saves the block, if any.
func (b block) file() string {
	if name, marked := strings.CutPrefix(b.mark, "file="); marked {
		return name
	}
	if heading := fileHeading.FindStringSubmatch(b.text); heading != nil && b.mark == "" {
		return heading[1]
	}
	return ""
}

func (b block) isCommands() bool { return b.language == "sh" && b.mark == "" && b.file() == "" }
