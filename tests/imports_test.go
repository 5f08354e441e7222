package tests

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/steadyhands/steadyhands"

var listedFolder = regexp.MustCompile("`([a-z/]+)/`|the root")

// layers maps each folder in the table of packages to its place in the order of reading.
type layers map[string]int

func readLayers(t *testing.T) layers {
	page, err := os.ReadFile("../docs/architecture.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	order := layers{}
	for line := range strings.Lines(section) {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			for _, match := range listedFolder.FindAllStringSubmatch(cells[1], -1) {
				order[path.Clean(match[1])] = len(order)
			}
		}
	}
	return order
}

// of returns the place of the nearest listed folder around dir.
func (l layers) of(t *testing.T, dir string) int {
	for above := dir; ; {
		if place, listed := l[above]; listed {
			return place
		}
		above = path.Dir(above)
		require.NotEqual(t, ".", above, "docs/architecture.md does not list %s", dir)
	}
}

func TestImportsPointDownTheListOfPackages(t *testing.T) {
	order, checked := readLayers(t), 0
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || name != "." && name[0] == '.') {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		require.NoError(t, err)
		for _, imported := range file.Imports {
			if dir, ours := strings.CutPrefix(strings.Trim(imported.Path.Value, `"`), modulePath); ours {
				assert.LessOrEqual(t, order.of(t, path.Dir(name)), order.of(t, path.Clean("."+dir)), "%s imports %s", name, imported.Path.Value)
				checked++
			}
		}
		return nil
	}))
	require.NotZero(t, checked)
}
