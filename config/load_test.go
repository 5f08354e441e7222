package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// sourceOf returns a source with a new home that holds file, and with the NAME=VALUE variables.
func sourceOf(t testing.TB, file string, variables ...string) Source {
	env := map[string]string{"HOME": "/users/me", homeVariable: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(env[homeVariable], "config.toml"), []byte(file), 0o600))
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return Source{Env: env}
}

func load(t *testing.T, file string, variables ...string) *Config {
	t.Helper()
	c, err := Load(sourceOf(t, file, variables...))
	require.NoError(t, err)
	return c
}

func TestDefaults(t *testing.T) {
	user := t.TempDir()
	t.Setenv("STEADY_RUN_AGENT", "of the process")
	c, err := Load(Source{Env: map[string]string{"HOME": user}})
	require.NoError(t, err)
	require.Equal(t, filepath.Join(user, ".steady"), c.Home)
	require.Equal(t, filepath.Join(c.Home, "store"), c.Store.URL)
	require.Equal(t, Default().Run, c.Run)
	require.Empty(t, c.File)
}

func TestFlagsOverEnvironmentOverFile(t *testing.T) {
	src := sourceOf(t, "[log]\nlevel='warn'\nformat='json'\n[run]\nagent='a'\nmax_iterations=7\n[worker]\nmount_roots=['/a','/b']",
		"STEADY_LOG_LEVEL=error", "STEADY_RUN_AGENT=b", "STEADY_RUN_MAX_ITERATIONS=", "STEADY_RUN_CHECKPOINTS=false",
		"STEADY_MCP_TIMEOUT=90s", "STEADY_SECURITY_SECRETS=A, B", `STEADY_SECURITY_DENY=["a,b"]`, "STEADY_TEST_STRICT=1")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("level", "", "")
	flags.String("format", "text", "")
	flags.StringSlice("root", nil, "")
	require.NoError(t, flags.Parse([]string{"--level=DEBUG", "--root=/c"}))
	src.Flags = map[string]*pflag.Flag{"log.level": flags.Lookup("level"), "log.format": flags.Lookup("format"), "worker.mount_roots": flags.Lookup("root")}
	c, err := Load(src)
	require.NoError(t, err)
	require.Equal(t, Log{Level: "debug", Format: "json"}, c.Log)
	require.Equal(t, Run{Agent: "b", MaxIterations: 7, MaxDelegateLevel: 2}, c.Run)
	require.Equal(t, 90*time.Second, c.MCP.Timeout)
	require.Equal(t, Security{Secrets: []string{"A", "B"}, Deny: []string{"a,b"}}, c.Security)
	require.Equal(t, []string{"/c"}, c.Worker.MountRoots)
}

func TestProfileNames(t *testing.T) {
	c := load(t, "[models.gpt-4.1]\nmodel='a'\n[models.\"Big.One\"]\nmodel='b'\ninput_price=0\n[models.cheap]\nmodel='c'",
		"STEADY_MODELS_BIG_ONE_MAX_INPUT_TOKENS=9", "STEADY_MODELS_MY_BOX_API_KEY_ENV=K")
	require.Equal(t, map[string]Model{
		"gpt-4.1": {Model: "a"}, "Big.One": {Model: "b", MaxInputTokens: 9, InputPrice: new(0.0)}, "cheap": {Model: "c"}, "my_box": {APIKeyEnv: "K"},
	}, c.Models)
}

func TestPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	require.NoError(t, err)
	c := load(t, "[llm]\napi_key_file='key'\n[store]\nurl='s3://b/p'\n[sandbox]\nmounts=['~/.m2:/m2:ro']", "STEADY_MCP_FILE=m.json")
	require.Equal(t, filepath.Join(c.Home, "key"), c.LLM.APIKeyFile)
	require.Equal(t, "s3://b/p", c.Store.URL)
	require.Equal(t, []string{"/users/me/.m2:/m2:ro"}, c.Sandbox.Mounts)
	require.Equal(t, filepath.Join(here, "m.json"), c.MCP.File)
}

func TestFileAsWindowsSavesIt(t *testing.T) {
	const text = "[LLM]\r\nModel = 'modèle'\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, file := range []string{text, "\uFEFF" + text, utf16} {
		require.Equal(t, "modèle", load(t, file).LLM.Model)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, test := range []struct{ file, variable, want string }{
		{"[llm]\n\nmodl='x'", "", "config.toml:3: unknown key llm.modl; did you mean llm.model?"},
		{"[sandox]\nimage='x'", "", "config.toml:2: unknown key sandox.image; did you mean sandbox.image?"},
		{"[llm]\nmax_iterations=1", "", "did you mean run.max_iterations?"},
		{"[models.A]\nbase-url='x'", "", "config.toml:2: unknown key models.A.base-url; did you mean models.A.base_url?"},
		{"#\nmodel='x'", "", "config.toml:2: model is outside any section; did you mean model under [llm]?"},
		{"[models]\nmodel='x'", "", "config.toml:2: model belongs to no profile"},
		{"[models.a]\nmodel='x'\n[models.A]\nmodel='y'", "", "too like"},
		{"[llm]\nmodel=x", "", "config.toml:2: not valid TOML"},
		{"[llm]\nmodel='a'\nmodel='b'", "", "already defined"},
		{"[llm]\nmodel='a'\nMODEL='b'", "", "given twice"},
		{"#\nrun={max_iterations=1.5}", "", "config.toml:2: run.max_iterations must be a whole number"},
		{"[mcp]\ntimeout=30", "", "config.toml:2: mcp.timeout must be a duration with its unit"},
		{"[sandbox]\nkind='podman'", "", "choose one of docker, local"},
		{"[sandbox]\nmemory='lots'", "", "give a size"},
		{"#" + strings.Repeat("x", maxFileSize), "", "larger than the limit"},
		{"", "STEADY_LLM_APIKEY=secret", "unknown variable STEADY_LLM_APIKEY; did you mean STEADY_LLM_API_KEY?"},
		{"", "STEADY_RUN_MAX_BUDGET=NaN", "STEADY_RUN_MAX_BUDGET: run.max_budget must be finite"},
		{"", "STEADY_LLM_BASE_URL=localhost:8000", "must be a URL"},
		{"", "STEADY_CONFIG=/no/such.toml", "/no/such.toml"},
		{"[llm]\napi_key=['secret']", "", "llm.api_key must be text"},
	} {
		_, err := Load(sourceOf(t, test.file, test.variable))
		require.ErrorContains(t, err, test.want)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestKeyStaysWithItsURL(t *testing.T) {
	const file = "[llm]\nbase_url='http://file'\napi_key_command='pass'"
	for name, test := range map[string]struct {
		file, variables string
		want            Model
	}{
		"another URL":            {file, "STEADY_LLM_BASE_URL=http://env", Model{BaseURL: "http://env"}},
		"the same URL":           {file, "STEADY_LLM_BASE_URL=http://file/", Model{BaseURL: "http://file/", APIKeyCommand: "pass"}},
		"another key":            {file, "STEADY_LLM_API_KEY=k", Model{BaseURL: "http://file", APIKey: "k"}},
		"theirs alone":           {"", "LLM_MODEL=m LLM_API_KEY=k LLM_BASE_URL=http://oh", Model{Model: "m", BaseURL: "http://oh", APIKey: "k"}},
		"their key, our URL":     {"", "LLM_API_KEY=k STEADY_LLM_BASE_URL=http://env", Model{BaseURL: "http://env"}},
		"their URL, our key":     {"", "LLM_BASE_URL=http://oh STEADY_LLM_API_KEY=k", Model{APIKey: "k"}},
		"their key, other model": {"", "LLM_MODEL=a/m LLM_API_KEY=k STEADY_LLM_MODEL=b/m", Model{Model: "b/m"}},
	} {
		require.Equal(t, test.want, load(t, test.file, strings.Fields(test.variables)...).LLM, name)
	}
}

func TestHandover(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("m.json", []byte(`{"env": {"A": "${FOR_MCP:-x}"}}`), 0o600))
	needed := strings.Fields("OPENAI_API_KEY FOR_PROFILE FOR_MCP FOR_ALL ASKED DOCKER_HOST https_proxy PATH")
	variables := []string{"STEADY_MCP_FILE=m.json", "STEADY_WORKER_MOUNT_ROOTS=a,b", "UNRELATED=1"}
	for _, name := range needed {
		variables = append(variables, name+"=1")
	}
	caller := load(t, "[models.p]\napi_key_env='FOR_PROFILE'\n[security]\nsecrets=['FOR_ALL']", variables...)
	env := caller.Handover([]string{"ASKED"})
	for _, name := range needed {
		require.Contains(t, env, name)
	}
	require.NotContains(t, env, "UNRELATED")

	t.Chdir("/")
	worker, err := Load(Source{Env: env})
	require.NoError(t, err)
	caller.Env, worker.Env = nil, nil
	require.Equal(t, caller, worker)
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	require.NoError(t, err)
	for _, k := range fixedKeys {
		require.True(t, strings.Contains(string(page), "`"+k.field+"`"), "%s is missing", k)
	}
}

func BenchmarkLoad(b *testing.B) {
	src := sourceOf(b, "[llm]\nmodel='a'\n[models.b]\nmodel='b'\n[run]\nmax_budget=5", "STEADY_LLM_API_KEY=k")
	for b.Loop() {
		_, err := Load(src)
		require.NoError(b, err)
	}
}
