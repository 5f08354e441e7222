package glob

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

func TestEachRuleIgnoresWhatGitDoes(t *testing.T) {
	git, dir := testenv.Program(t, "git"), t.TempDir()
	require.NoError(t, exec.Command(git, "init", "-q", dir).Run())
	names := strings.Fields(`va vb vz v1 v- v_ v] v[ v! v^ v. v\ v[!a] v[a {va,vb} d/va d/e/va`)
	for line := range strings.FieldsSeq(`va /va ./va d/va **/va d/**/va d/** v? v[ab] v[!a] v[^a] v[a-b] v[._-] v[-a] v[!-] v[]a] v[!]] v[[] v[a!]
		v[\]] v[\\] v[a\-z] v[a-b-z] v[[:digit:]] v[![:alpha:]] v[[:digit:]-z] v[[:none:]] v\[!a] v[a v[] v\ {va,vb}`) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte(line+"\n"), 0o600))
		check := exec.Command(git, "-C", dir, "-c", "core.excludesFile=", "check-ignore", "-z", "--stdin")
		check.Stdin = strings.NewReader(strings.Join(names, "\x00"))
		want, _ := check.Output() // it fails when nothing is ignored
		rules := Rules(nil).With([]byte(line), 0)
		ignored := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !rules.Ignore(strings.Split(name, "/"), false) })
		assert.ElementsMatch(t, strings.FieldsFunc(string(want), func(r rune) bool { return r == 0 }), ignored, line)
	}
}
