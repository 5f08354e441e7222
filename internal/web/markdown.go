package web

import (
	"fmt"
	"html"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/steadyhands/steadyhands/event"
)

// maxMarkdownBytes bounds the time that contrived nesting can cost the parser.
const maxMarkdownBytes = 32 << 10

// markdown has no parsers for HTML, so that tags are shown as the text they are instead of being dropped.
var markdown = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)),
	goldmark.WithExtensions(
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.Strikethrough, extension.Linkify,
	),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(linkRenderer{}, 0))),
)

func without(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
	return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
}

// renderMarkdown turns a model's text into HTML that runs nothing and loads nothing.
func renderMarkdown(text string) string {
	text = event.Plain(text)
	var out strings.Builder
	if len(text) > maxMarkdownBytes || markdown.Convert([]byte(text), &out) != nil {
		return "<pre>" + html.EscapeString(text) + "</pre>"
	}
	return out.String()
}

// linkRenderer shows images as links, and keeps only the text of a link that does not lead to the web.
type linkRenderer struct{}

func (linkRenderer) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		registry.Register(kind, renderLink)
	}
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var target, label string
	switch node := node.(type) {
	case *ast.Link:
		target = string(util.URLEscape(node.Destination, true))
	case *ast.Image:
		target, label = string(util.URLEscape(node.Destination, true)), "Image: "
	case *ast.AutoLink:
		target, label = string(node.URL(source)), string(node.Label(source))
	}
	var opening, closing string
	if address, err := url.Parse(target); err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https") {
		opening = fmt.Sprintf(`<a href="%s" title="%[1]s" target="_blank" rel="noopener noreferrer">`, html.EscapeString(target))
		closing = "</a>"
	}
	text := closing
	if entering {
		text = opening + html.EscapeString(label)
	}
	_, err := w.WriteString(text)
	return ast.WalkContinue, err
}
