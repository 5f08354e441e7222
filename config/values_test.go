package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnEmptyValueIsNeitherZeroNorFalse(t *testing.T) {
	for text, want := range map[string]string{
		"[run]\ncheckpoints = \"\"":  "config.toml:2: run.checkpoints must be true or false",
		"[llm]\ninput_price = \" \"": "config.toml:2: llm.input_price must be a number",
	} {
		home := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(home, "config.toml"), []byte(text), 0o600))
		_, err := Load(Source{Env: map[string]string{"STEADY_HOME": home}})
		require.ErrorContains(t, err, want)
	}
	cfg, err := Load(Source{Env: map[string]string{"STEADY_HOME": t.TempDir(), "STEADY_RUN_CHECKPOINTS": ""}})
	require.NoError(t, err)
	require.True(t, cfg.Run.Checkpoints, "an empty variable counts as unset")
}
