//go:build chaos && linux

package chaos

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/tests/chaos/audit"
)

// testForgeries spoils the evidence of a clean run in one way at a time, and expects the audit to say which.
func testForgeries(t *testing.T, clean audit.Evidence) {
	without := func(lines []string, prefix string) []string {
		return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, prefix) })
	}
	forgeries := map[audit.Promise]func(*audit.Conversation){
		audit.Finished:    func(c *audit.Conversation) { c.Files = c.Files[:len(c.Files)-1] },
		audit.NoGap:       func(c *audit.Conversation) { c.Files = slices.Delete(c.Files, 2, 3) },
		audit.AtMostOnce:  func(c *audit.Conversation) { c.Witness = append(c.Witness, c.Witness...) },
		audit.TrueResults: func(c *audit.Conversation) { c.Witness = without(c.Witness, "line-") },
		audit.WorkKept:    func(c *audit.Conversation) { c.Workspace = nil },
		audit.Confirmed: func(c *audit.Conversation) {
			for i := range c.Files {
				c.Files[i].JSON = bytes.ReplaceAll(c.Files[i].JSON, []byte(`"LOW"`), []byte(`"HIGH"`))
			}
		},
		audit.MessagesKept: func(c *audit.Conversation) {
			c.Messages = append(c.Messages, audit.Message{Text: "It never came.", Accepted: true})
		},
		audit.BoughtOnce: func(c *audit.Conversation) {
			c.Requests = append(c.Requests, audit.Request{Serial: -1, Time: time.Now(), Whole: time.Now()})
		},
	}
	original, err := json.Marshal(clean)
	require.NoError(t, err)
	for promise, forge := range forgeries {
		var forged audit.Evidence
		require.NoError(t, json.Unmarshal(original, &forged))
		for _, c := range forged.Conversations {
			if !c.Delegate {
				forge(c)
			}
		}
		assert.True(t, audit.Check(forged).Broke(promise), promise)
	}
	assert.True(t, audit.Check(audit.Evidence{Containers: []string{"left"}}).Broke(audit.NoContainer))
}
