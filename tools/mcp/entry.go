package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/steadyhands/steadyhands/event"
)

// entry is one server's configuration, with its variables expanded.
type entry struct {
	name, transport    string
	command, dir, url  string
	args, hiddenTools  []string
	variables, headers map[string]string
	// ownDir is set where dir is ours to make.
	ownDir bool
	// credentials are the values that must not show in an error or a result.
	credentials []string
}

func (e entry) equal(other entry) bool { return reflect.DeepEqual(e, other) }

// foreignKeys mean something to other clients only. In particular, none of them approves a call.
var foreignKeys = []string{
	"alwaysallow", "autoapprove", "description", "gallery", "icon", "name", "source", "timeout", "tools", "trust", "version",
}

var (
	variable       = regexp.MustCompile(`\$\{(?:env:)?([^{}]*?)(:-[^{}]*)?\}`)
	credentialName = regexp.MustCompile(`(?i)key|token|secret|passw|auth|cookie`)
)

func (f configFile) entry(server hujson.ObjectMember) (entry, error) {
	r := entryReader{entry: entry{name: nameOf(server)}, env: f.env}
	object, ok := server.Value.Value.(*hujson.Object)
	if !ok {
		return entry{}, f.errorAt(server.Name, "the server %q must be an object with a command or a url", r.name)
	}
	for _, member := range object.Members {
		if r.read(member); r.err != nil {
			return entry{}, f.errorAt(member.Name, "server %q, %q: %v", r.name, nameOf(member), r.err)
		}
	}
	if err := r.check(); err != nil {
		return entry{}, f.errorAt(server.Name, "server %q: %v", r.name, err)
	}
	// Servers read and write in their directory. The worker's could be a workspace, and the home holds keys.
	if r.ownDir = r.dir == ""; r.ownDir {
		r.dir = filepath.Join(cmp.Or(f.home, filepath.Dir(f.path)), "mcp", event.SafeName(r.name))
	} else if !filepath.IsAbs(r.dir) {
		r.dir = filepath.Join(filepath.Dir(f.path), r.dir)
	}
	slices.Sort(r.credentials)
	return r.entry, nil
}

// entryReader fills in an entry, and remembers what went wrong.
type entryReader struct {
	entry
	env map[string]string
	err error
}

func (r *entryReader) read(member hujson.ObjectMember) {
	switch key, value := plainKey(member), member.Value; key {
	case "command":
		r.command = r.text(value)
	case "args":
		r.args = r.list(value)
	case "env":
		r.variables = r.table(value)
	case "cwd":
		r.dir = r.text(value)
	case "url", "serverurl", "httpurl":
		r.url = r.text(value)
	case "headers":
		r.headers = r.table(value)
	case "type", "transport", "transporttype":
		r.transport = plainWord(r.text(value))
	case "disabledtools":
		r.hiddenTools = r.list(value)
	case "disabled", "enabled":
		r.decode(value, new(bool), "true or false")
	default:
		if !slices.Contains(foreignKeys, key) {
			r.err = errors.New("unknown key; the keys are command, args, env, cwd, url, headers, type, disabled and disabledTools")
		}
	}
}

// scalar is a string, or a number or boolean written without quotes.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if strings.ContainsRune(`"{[n`, rune(data[0])) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

func (r *entryReader) decode(value hujson.Value, into any, expected string) {
	if decodeValue(value, into) != nil {
		r.err = errors.New("expected " + expected)
	}
}

func (r *entryReader) text(value hujson.Value) string {
	var text scalar
	r.decode(value, &text, "a string")
	return strings.TrimSpace(r.expand(text))
}

func (r *entryReader) list(value hujson.Value) []string {
	var items []scalar
	r.decode(value, &items, "a list of strings")
	var list []string
	for _, item := range items {
		list = append(list, r.expand(item))
	}
	return list
}

func (r *entryReader) table(value hujson.Value) map[string]string {
	var items map[string]scalar
	r.decode(value, &items, "an object of strings")
	table := map[string]string{}
	for name, item := range items {
		table[name] = r.expand(item)
		r.noteCredential(name, strings.TrimPrefix(table[name], "Bearer "))
	}
	return table
}

// expand fills in ${NAME}, ${env:NAME}, ${NAME:-default} and a leading ~/.
func (r *entryReader) expand(text scalar) string {
	if rest, ok := strings.CutPrefix(string(text), "~/"); ok {
		text = scalar("${HOME}/" + rest)
	}
	return variable.ReplaceAllStringFunc(string(text), func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		value, set := r.env[parts[1]]
		if fallback, ok := strings.CutPrefix(parts[2], ":-"); ok && value == "" {
			return fallback
		}
		if !set {
			r.err = fmt.Errorf("the variable %s is not set; export it, or write ${%[1]s:-default}", parts[1])
		}
		r.noteCredential(parts[1], value)
		return value
	})
}

func (r *entryReader) noteCredential(name, value string) {
	const shortest = 8 // anything shorter is a switch, such as AUTH=off
	if len(value) >= shortest && credentialName.MatchString(name) {
		r.credentials = append(r.credentials, value)
	}
}

func (r *entryReader) check() error {
	needs, known := map[string]string{"": r.command + r.url, "stdio": r.command, "http": r.url, "streamablehttp": r.url}[r.transport]
	switch {
	case !known:
		return fmt.Errorf(`the type %q is not supported; use "stdio", or "http" with the server's streamable endpoint, usually /mcp`, r.transport)
	case needs == "":
		return errors.New(`it needs a "command" (stdio) or a "url" (http)`)
	case r.command != "" && r.url != "":
		return errors.New(`it has both a "command" and a "url"; keep one`)
	case r.url == "":
		return nil
	}
	address, err := url.Parse(r.url)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("the url must look like https://HOST/PATH")
	}
	for name := range address.Query() {
		r.noteCredential(name, address.Query().Get(name))
	}
	return nil
}
