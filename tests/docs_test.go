package tests

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"mvdan.cc/sh/v3/syntax"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// docPage is what can be checked of a Markdown file.
type docPage struct {
	scripts, plain, spans, links, anchors []string
}

var (
	notInAnchor  = regexp.MustCompile(`[^\pL\pN_ -]`)
	consoleInput = regexp.MustCompile(`(?m)^\$ (.*\n)`)
)

func readDocPage(t *testing.T, path string) (page docPage) {
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			page.add(node, source)
		}
		return ast.WalkContinue, nil
	}))
	return page
}

func (p *docPage) add(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.FencedCodeBlock:
		switch code := string(node.Lines().Value(source)); string(node.Language(source)) {
		case "sh", "bash":
			p.scripts = append(p.scripts, code)
		case "":
			p.plain = append(p.plain, code)
		case "console":
			for _, typed := range consoleInput.FindAllStringSubmatch(code, -1) {
				p.scripts = append(p.scripts, typed[1])
			}
		}
	case *ast.CodeSpan:
		var span []byte
		for part := node.FirstChild(); part != nil; part = part.NextSibling() {
			span = append(span, part.(*ast.Text).Value(source)...)
		}
		p.spans = append(p.spans, string(bytes.ReplaceAll(span, []byte("\n"), []byte(" "))))
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.Image:
		p.links = append(p.links, string(node.Destination))
	case *ast.Heading:
		title := notInAnchor.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
		p.anchors = append(p.anchors, strings.ReplaceAll(title, " ", "-"))
	}
}

func eachDocPage(t *testing.T, check func(t *testing.T, path string, page docPage)) {
	for _, pattern := range []string{"../*.md", "../docs/*.md"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) { check(t, path, readDocPage(t, path)) })
		}
	}
}

func TestDocsLinkToWhatExists(t *testing.T) {
	listed := readDocPage(t, "../README.md").links
	eachDocPage(t, func(t *testing.T, path string, page docPage) {
		if strings.HasPrefix(path, "../docs/") {
			assert.True(t, slices.Contains(listed, strings.TrimPrefix(path, "../")), "the README does not list it")
		}
		for _, link := range page.links {
			to, err := url.Parse(link)
			require.NoError(t, err)
			target := path
			if to.IsAbs() {
				continue
			} else if to.Path != "" {
				target = filepath.Join(filepath.Dir(path), to.Path)
			}
			if _, err := os.Stat(target); assert.NoError(t, err) && to.Fragment != "" {
				assert.Contains(t, readDocPage(t, target).anchors, to.Fragment, link)
			}
		}
	})
}

// commandTree holds command lines against the programs' own help.
type commandTree struct {
	programs, helps map[string]string
}

func TestDocsNameCommandsAndFlagsThatExist(t *testing.T) {
	tree := commandTree{helps: map[string]string{}, programs: map[string]string{
		"steady": rig.Binary(t, "steady"), "starter": rig.Binary(t, "starter"), "worker": rig.Binary(t, "worker"),
		"temporal": testenv.Program(t, "temporal"),
	}}
	require.NoError(t, tree.check("steady server status --json"))
	require.ErrorContains(t, tree.check("A=1 steady server restart"), "restart")
	require.ErrorContains(t, tree.check(`echo "$(temporal workflow list --jason)"`), "--jason")

	eachDocPage(t, func(t *testing.T, _ string, page docPage) {
		for _, script := range page.scripts {
			assert.NoError(t, tree.check(script), script)
		}
		for _, span := range page.spans {
			if name, _, _ := strings.Cut(span, " "); tree.programs[name] != "" || strings.Contains(span, "$(steady ") {
				assert.NoError(t, tree.check(span), span)
			}
		}
	})
}

func (c commandTree) check(script string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words []string
		for _, word := range call.Args {
			literal, _ := word.Parts[0].(*syntax.Lit)
			if words = append(words, ""); literal != nil {
				words[len(words)-1] = literal.Value
			}
		}
		// `docker compose exec SERVICE PROGRAM ...` runs the program too.
		if len(words) > 4 && slices.Equal(words[:3], []string{"docker", "compose", "exec"}) {
			words = words[4:]
		}
		if len(words) > 0 && c.programs[words[0]] != "" {
			if err := c.checkCall(words); err != nil {
				return err
			}
		}
	}
	return nil
}

var subcommandName = regexp.MustCompile(`^[a-z][a-z-]*$`)

func (c commandTree) checkCall(words []string) error {
	depth := 1
	for ; depth < len(words) && subcommandName.MatchString(words[depth]) && strings.Contains(c.help(words[:depth]), "[command]"); depth++ {
		if !strings.Contains(c.help(words[:depth]), "\n  "+words[depth]+" ") {
			return fmt.Errorf("%v has no command %s", words[:depth], words[depth])
		}
	}
	for _, word := range words[depth:] {
		flag, _, _ := strings.Cut(strings.Trim(word, "[]"), "=")
		if len(flag) > 1 && flag[0] == '-' && !regexp.MustCompile(`(?m)^ +(-\w, )?`+regexp.QuoteMeta(flag)+`[ ,]`).MatchString(c.help(words[:depth])) {
			return fmt.Errorf("%v has no flag %s", words[:depth], flag)
		}
	}
	return nil
}

func (c commandTree) help(command []string) string {
	key := strings.Join(command, " ")
	if _, known := c.helps[key]; !known {
		output, _ := exec.Command(c.programs[command[0]], slices.Concat(command[1:], []string{"--help"})...).Output() // without help, no check passes
		c.helps[key] = string(output)
	}
	return c.helps[key]
}
