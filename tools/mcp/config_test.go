package mcp

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const savedByHand = `// mine
{
  "globalShortcut": "",
  "mcpServers": {
    "db": {
      "command": "~/bin/db", /* built here */
      "args": ["--port", 5432, "${MODE:-fast}", "${env:WHO}", "$literal",],
      "env": {"DEBUG": true},
      "autoApprove": ["drop"],
    },
    "off": {"url": "${UNSET}", "disabled": true},
  },
} // the end`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(savedByHand)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain": savedByHand, "BOM": "\xef\xbb\xbf" + savedByHand, "UTF-16": utf16,
		"CRLF":    strings.ReplaceAll(savedByHand, "\n", "\r\n"),
		"VS Code": strings.Replace(savedByHand, "mcpServers", "servers", 1),
		"case":    strings.NewReplacer("mcpServers", "MCP_Servers", "command", "Command").Replace(savedByHand),
	} {
		cfg := configWith(t, text)
		cfg.Env["WHO"] = "me"
		entries, err := readEntries(cfg)
		require.NoError(t, err, name)
		assert.Equal(t, []entry{{
			name: "db", command: cfg.Home + "/bin/db", dir: cfg.Home + "/mcp/db", ownDir: true,
			args: []string{"--port", "5432", "fast", "me", "$literal"}, variables: map[string]string{"DEBUG": "true"},
		}}, entries, name)
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for server, want := range map[string]string{
		`"a": {"command": "x" "args": []}`:               "invalid character",
		`"a": {"comand": "x"}`:                           `"comand": unknown key`,
		`"a": {"command": "x", "args": "-y"}`:            "expected a list of strings",
		`"a": {"command": "x", "disabled": "yes"}`:       "true or false",
		`"a": {"command": "${NOPE}"}`:                    "NOPE is not set",
		`"a": {}`:                                        `needs a "command"`,
		`"a": "x"`:                                       "must be an object",
		`"a": {"url": "localhost:80"}`:                   "https://HOST",
		`"a": {"url": "http://localhost", "type":"sse"}`: "streamable",
		`"a": {"url": "http://localhost", "command": 1}`: "keep one",
		`"a": {"command": "x"}, "a": {"command": "y"}`:   "two servers",
	} {
		cfg := configWith(t, "{\"mcpServers\": {\n\n"+server+"\n}}")
		_, err := Check(cfg)
		assert.ErrorAs(t, err, new(*ConfigError), server)
		assert.ErrorContains(t, err, cfg.MCP.File+": line 3", server)
		assert.ErrorContains(t, err, want, server)
	}
	for text, want := range map[string]string{`{"db": {}}`: "mcpServers", `[]`: "mcpServers", strings.Repeat(" ", maxFileBytes+1): "limit"} {
		_, err := Check(configWith(t, text))
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyTheDefaultFileMayBeMissing(t *testing.T) {
	cfg := configWith(t, "")
	assert.Empty(t, open(t, cfg))
	require.NoError(t, os.Remove(cfg.MCP.File))
	assert.Empty(t, open(t, cfg))
	cfg.MCP.File += "5"
	_, err := Check(cfg)
	assert.ErrorContains(t, err, "mcp.json5")
}

func TestToolNamesAreValidAndDistinct(t *testing.T) {
	assert.Equal(t, "my_db__run-query", toolName("my_db", "run-query"))
	seen := map[string]bool{}
	long := strings.Repeat("x", 100)
	for _, server := range []string{"a", "a_", "a__b", "a.b", "a_b", "1a", "数据", "", long} {
		for _, tool := range []string{"c", "_c", "b__c", "c.d", "c_d", "c/d", long + "1", long + "2"} {
			name := toolName(server, tool)
			assert.Regexp(t, `^[a-zA-Z][a-zA-Z0-9_-]{0,63}$`, name)
			assert.False(t, seen[name], name)
			seen[name] = true
		}
	}
}
