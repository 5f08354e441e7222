package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/steadyhands/steadyhands/config"
)

const (
	maxFileBytes = 256 << 10
	maxServers   = 64
)

// ConfigError is a fault in the mcpServers file, which no retry can mend.
type ConfigError struct{ Err error }

func (e *ConfigError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *ConfigError) Unwrap() error { return e.Err }

// Check reads the mcpServers file without starting anything, and returns the names of the servers in use.
func Check(cfg *config.Config) ([]string, error) {
	entries, err := readEntries(cfg)
	var names []string
	for _, e := range entries {
		names = append(names, e.name)
	}
	return names, err
}

// configFile is the text being read, for errors that name a line.
type configFile struct {
	path, text, home string
	env              map[string]string
}

func (f configFile) errorAt(at hujson.Value, format string, args ...any) error {
	line := strings.Count(f.text[:at.StartOffset], "\n") + 1
	return fmt.Errorf("%s: line %d: %s", f.path, line, fmt.Sprintf(format, args...))
}

// readEntries returns the servers that are switched on, by name. Only the default file may be missing.
func readEntries(cfg *config.Config) ([]entry, error) {
	if cfg.MCP.File == "" {
		return nil, nil
	}
	text, err := config.ReadText(cfg.MCP.File, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) && cfg.MCP.File == filepath.Join(cfg.Home, "mcp.json") {
		return nil, nil
	}
	if err != nil {
		return nil, &ConfigError{fmt.Errorf("reading the MCP servers (the setting mcp.file): %w", err)}
	}
	entries, err := configFile{path: cfg.MCP.File, text: text + "\n", home: cfg.Home, env: cfg.Env}.entries()
	if err != nil {
		return nil, &ConfigError{err}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

func (f configFile) entries() ([]entry, error) {
	members, err := f.serverMembers()
	if err != nil {
		return nil, err
	}
	var entries []entry
	seen := map[string]bool{}
	for _, member := range members {
		name := nameOf(member)
		if seen[name] {
			return nil, f.errorAt(member.Name, "there are two servers named %q; rename one", name)
		}
		if seen[name] = true; len(seen) > maxServers {
			return nil, f.errorAt(member.Name, "there are more than %d servers", maxServers)
		}
		if switchedOff(member.Value) {
			continue
		}
		e, err := f.entry(member)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// serverMembers finds the list of servers. Other keys belong to other programs that share the file.
func (f configFile) serverMembers() ([]hujson.ObjectMember, error) {
	if strings.TrimSpace(f.text) == "" {
		return nil, nil
	}
	root, err := hujson.Parse([]byte(f.text))
	if err != nil {
		return nil, fmt.Errorf("%s: %s", f.path, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top, isObject := root.Value.(*hujson.Object)
	if isObject && len(top.Members) == 0 {
		return nil, nil
	}
	for i := 0; isObject && i < len(top.Members); i++ {
		if key := plainKey(top.Members[i]); key == "mcpservers" || key == "servers" {
			if servers, ok := top.Members[i].Value.Value.(*hujson.Object); ok {
				return servers.Members, nil
			}
			root = top.Members[i].Value
		}
	}
	return nil, f.errorAt(root, `expected {"mcpServers": {"NAME": {"command": ...}}}`)
}

func nameOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

// plainKey makes mcpServers and mcp_servers alike.
func plainKey(member hujson.ObjectMember) string { return plainWord(nameOf(member)) }

var separators = strings.NewReplacer("_", "", "-", "")

func plainWord(word string) string { return strings.ToLower(separators.Replace(word)) }

func switchedOff(server hujson.Value) bool {
	var state struct{ Disabled, Enabled json.RawMessage }
	_ = decodeValue(server, &state) // a server that is no object is reported when it is read
	return string(state.Disabled) == "true" || string(state.Enabled) == "false"
}

func decodeValue(value hujson.Value, into any) error {
	value = value.Clone()
	value.Standardize()
	return json.Unmarshal(value.Pack(), into)
}
