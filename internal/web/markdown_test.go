package web

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMarkdown(t *testing.T) {
	link := func(target, text string) string {
		return `<p><a href="` + target + `" title="` + target + `" target="_blank" rel="noopener noreferrer">` + text + "</a></p>"
	}
	long := strings.Repeat("a", maxMarkdownBytes)
	for text, want := range map[string]string{
		"**bold** `code`":                 "<p><strong>bold</strong> <code>code</code></p>",
		"a Vec<T> here":                   "<p>a Vec&lt;T&gt; here</p>",
		"<script>alert(1)</script>":       "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"[docs](https://example.test/a)":  link("https://example.test/a", "docs"),
		"https://example.test/a":          link("https://example.test/a", "https://example.test/a"),
		"![chart](https://example.test/)": link("https://example.test/", "Image: chart"),
		`[a](https://example.test/"x)`:    link("https://example.test/%22x", "a"),
		"[a](JavaScript:alert(1))":        "<p>a</p>",
		"[a](&#106;avascript:alert(1))":   "<p>a</p>",
		"<javascript:alert(1)>":           "<p>javascript:alert(1)</p>",
		"[a](/api/conversations)":         "<p>a</p>",
		"![a](data:image/png;base64,AA)":  "<p>Image: a</p>",
		"\x1b[31mred\u202e":               "<p>red</p>",
		"<b>" + long:                      "<pre>&lt;b&gt;" + long + "</pre>",
	} {
		assert.Equal(t, want, strings.TrimSpace(renderMarkdown(text)))
	}
}
