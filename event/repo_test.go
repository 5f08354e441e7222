package event_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steadyhands/steadyhands/event"
)

func TestARepoMayHoldNoLogin(t *testing.T) {
	for _, repo := range []string{
		"/src/app", "/src/a:b@c:d", "https://example.com/@team/app.git", "ssh://git@example.com:22/app", "git@example.com:team/app.git",
	} {
		assert.NoError(t, event.Settings{Repo: repo}.Validate(), repo)
	}
	for _, repo := range []string{
		"https://me:hunter2@example.com/app", "HTTPS://hunter2@example.com/app", "https://me:hunter2/%zz@example.com/app",
		"ssh://me:hunter2@example.com/app", "me:hunter2@example.com:app", "https://example.com/app?token=hunter2",
	} {
		err := event.Settings{Repo: repo}.Validate()
		if assert.ErrorContains(t, err, "credential helper", repo) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
