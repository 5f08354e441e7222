package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const maxFileSize = 1 << 20

// A document is a configuration file that is being read.
type document struct {
	path     string
	text     []byte
	settings []setting
	errs     []error
}

func (c *Config) homeFile() string { return filepath.Join(c.Home, "config.toml") }

// fileSettings reads the named file, which must exist, or else the home's, which need not. It notes the file and the
// names of its profiles in c.
func (c *Config) fileSettings(named string) ([]setting, error) {
	path, err := c.absolute(cmp.Or(named, c.homeFile()), "")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fileVariable, err)
	}
	text, err := ReadText(path, maxFileSize)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	c.File = path
	d := &document{path: path, text: []byte(text)}
	var tables map[string]any
	if err := toml.Unmarshal(d.text, &tables); err != nil {
		return nil, d.syntaxError(err)
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		d.readSection(c, name, tables[name])
	}
	return d.settings, errors.Join(d.errs...)
}

func (d *document) syntaxError(err error) error {
	where := d.path
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		where = fmt.Sprintf("%s:%d", d.path, line)
	}
	return fmt.Errorf(`%s: not valid TOML (%s); write each setting once, in UTF-8, as key = "text" under its [section]`,
		where, strings.TrimPrefix(err.Error(), "toml: "))
}

func (d *document) readSection(c *Config, name string, value any) {
	section := strings.ToLower(name)
	table, isTable := value.(map[string]any)
	_, known := sections[section]
	switch {
	case !isTable && known:
		d.fail([]string{name}, "%s is a section; write [%s] on a line of its own, and its keys below", name, section)
	case !isTable:
		meant := nearest(key{field: section}, fixedKeys)
		d.fail([]string{name}, "%s is outside any section; did you mean %s under [%s]?", name, meant.field, meant.section)
	case section == namedProfiles:
		d.readProfiles(c, []string{name}, table)
	default:
		d.readKeys([]string{name}, key{section: section}, table, fixedKeys)
	}
}

// readProfiles takes [models.gpt-4.1], which TOML reads as nested tables, for the profile "gpt-4.1".
func (d *document) readProfiles(c *Config, path []string, table map[string]any) {
	own := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		inner, isTable := table[name].(map[string]any)
		_, isField := profileFields[strings.ToLower(name)]
		switch below := append(slices.Clip(path), name); {
		case isTable && (len(path) == 1 || !isField):
			d.readProfiles(c, below, inner)
		case len(path) == 1:
			d.fail(below, "%s belongs to no profile; put it under [%s.NAME], or [%s] for the default model", name, namedProfiles, defaultProfile)
		default:
			own[name] = table[name]
		}
	}
	if len(own) == 0 {
		return
	}
	profile := strings.Join(path[1:], ".")
	if other, taken := c.profileFor(variableName(profile)); taken || profile == "" {
		d.fail(path, "the profile name %q is empty or too like %q; choose another", profile, other)
		return
	}
	c.Models[profile] = Model{}
	d.readKeys(path, key{section: namedProfiles, profile: profile}, own, keysOf(namedProfiles, profile))
}

func (d *document) readKeys(path []string, k key, table map[string]any, known []key) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		k.field = strings.ToLower(name)
		at := append(slices.Clip(path), name)
		switch {
		case !slices.Contains(known, k):
			d.fail(at, "unknown key %s; did you mean %s?", k, nearest(k, known))
		case slices.ContainsFunc(d.settings, func(s setting) bool { return s.key == k }):
			d.fail(at, "%s is given twice; remove one", k)
		default:
			d.settings = append(d.settings, setting{k, table[name], filepath.Dir(d.path), func() string { return d.locate(at) }})
		}
	}
}

func (d *document) fail(path []string, format string, args ...any) {
	d.errs = append(d.errs, fmt.Errorf("%s: %s", d.locate(path), fmt.Sprintf(format, args...)))
}

// locate returns FILE:LINE of the first heading or assignment that shares the most with path.
func (d *document) locate(path []string) string {
	var parser unstable.Parser
	parser.Reset(d.text)
	var heading []string
	line, best := 1, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		var full []string
		if expression.Kind == unstable.KeyValue {
			full = slices.Clone(heading)
		}
		var last unstable.Range
		for parts := expression.Key(); parts.Next(); {
			full, last = append(full, string(parts.Node().Data)), parts.Node().Raw
		}
		if expression.Kind != unstable.KeyValue {
			heading = full
		}
		if shared := min(len(full), len(path)); shared > best && slices.Equal(full[:shared], path[:shared]) {
			line, best = parser.Shape(last).Start.Line, shared
		}
	}
	return fmt.Sprintf("%s:%d", d.path, line)
}
