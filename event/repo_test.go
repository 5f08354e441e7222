package event

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARepoIsAFolderUnlessGitWouldFetchItOverTheNetwork(t *testing.T) {
	t.Chdir("/")
	for repo, folder := range map[string]string{
		"https://example.test/a.git": "", "ssh://git@example.test/a": "", "git@example.test:a/b": "", "git@example.test:/a": "",
		"work:a/b": "", "": "",
		"app": "/app", "./a:b": "/a:b", "/srv/a": "/srv/a", "file:///srv/a": "/srv/a", "ext::sh": "/ext::sh", "-o:a": "/-o:a",
		"ftp://example.test/a": "ftp://example.test/a",
	} {
		settings := Settings{Repo: repo}
		require.NoError(t, settings.ResolveFolder())
		assert.Equal(t, folder, settings.Folder(), repo)
	}
}
