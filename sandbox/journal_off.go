//go:build nojournal

package sandbox

import "crypto/rand"

// journalKey makes every retry look new, so that commands and edits run twice. The fault suite builds with this
// tag to prove that its checker notices.
func journalKey(key string) string { return key + "/" + rand.Text() }
