// Package clip shortens a long text to its head and tail, and tells the model how much is missing.
package clip

import (
	"fmt"
	"strings"
)

// Text returns text as valid UTF-8. Past limit bytes it keeps the head and the tail, joined as by Join.
func Text(text string, limit int, remarks ...string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	head := strings.ToValidUTF8(text[:limit/2], "")
	tail := strings.ToValidUTF8(text[len(text)-limit/2:], "")
	return Join(head, tail, int64(len(text)-len(head)-len(tail)), remarks...)
}

// Join puts a line between head and tail that counts the bytes left out, and ends with the remarks.
func Join(head, tail string, omitted int64, remarks ...string) string {
	return fmt.Sprintf("%s\n[%d bytes left out.%s]\n%s", head, omitted, strings.Join(remarks, ""), tail)
}
