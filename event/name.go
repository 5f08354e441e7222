package event

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

var (
	safeName    = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	unsafeRunes = regexp.MustCompile(`[^a-z0-9]+`)
)

// SafeName turns a conversation id, which Temporal lets be almost anything, into a name for a folder or a
// container. Simple ids stay as they are; no two ids share a name, even where letter case is ignored.
func SafeName(id string) string {
	if safeName.MatchString(id) {
		return id
	}
	slug := strings.Trim(unsafeRunes.ReplaceAllString(strings.ToLower(id), "-"), "-")
	if slug == "" {
		slug = "id"
	}
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%s.%x", slug[:min(len(slug), 40)], sum[:10])
}
