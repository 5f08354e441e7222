package checkpoint

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

func (v version) gitMode() string {
	switch {
	case v.Kind == absent:
		return ""
	case v.Kind == symlink:
		return "120000"
	case v.executable():
		return "100755"
	default:
		return "100644"
	}
}

func (v version) binary() bool { return bytes.IndexByte(v.content, 0) >= 0 }

func (v version) gitHash() []byte {
	if v.Kind == absent {
		return make([]byte, sha1.Size)
	}
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", len(v.content))
	hash.Write(v.content)
	return hash.Sum(nil)
}

// label names a version in the --- and +++ lines, where a tab ends a name that has spaces.
func (v version) label(name string) string {
	switch {
	case v.Kind == absent:
		return "/dev/null"
	case strings.Contains(name, " "):
		return name + "\t"
	default:
		return name
	}
}

// patch returns the change of one path in git's format, or nothing if git would see none.
func patch(p string, before, after version) string {
	if before.Kind != after.Kind && before.Kind != absent && after.Kind != absent {
		return patch(p, before, version{}) + patch(p, version{}, after)
	}
	oldName, newName := quotePath("a/"+p), quotePath("b/"+p)
	header := fmt.Sprintf("diff --git %s %s\n", oldName, newName) + modeLines(before.gitMode(), after.gitMode())
	switch {
	case before.sameContent(after.entry) && before.gitMode() == after.gitMode():
		return ""
	case before.sameContent(after.entry):
		return header
	case before.binary() || after.binary():
		return fmt.Sprintf("%sindex %x..%x\nGIT binary patch\n%s%s",
			header, before.gitHash(), after.gitHash(), binaryLiteral(after.content), binaryLiteral(before.content))
	}
	header += fmt.Sprintf("index %.6x..%.6x", before.gitHash(), after.gitHash())
	if before.gitMode() == after.gitMode() {
		header += " " + after.gitMode()
	}
	return header + "\n" + udiff.Unified(before.label(oldName), after.label(newName), string(before.content), string(after.content))
}

func modeLines(before, after string) string {
	switch {
	case before == after:
		return ""
	case before == "":
		return "new file mode " + after + "\n"
	case after == "":
		return "deleted file mode " + before + "\n"
	default:
		return "old mode " + before + "\nnew mode " + after + "\n"
	}
}

// quotePath quotes as git does: C escapes, and octal for every other byte that is not printable ASCII.
func quotePath(p string) string {
	escapes := map[byte]string{'"': `\"`, '\\': `\\`, '\t': `\t`, '\n': `\n`}
	var quoted strings.Builder
	for _, b := range []byte(p) {
		if b < ' ' || b > '~' || escapes[b] != "" {
			quoted.WriteString(cmp.Or(escapes[b], fmt.Sprintf(`\%03o`, b)))
		} else {
			quoted.WriteByte(b)
		}
	}
	// Unquoted, a folder's name that ends in a space makes git split the header in the wrong place.
	if quoted.Len() == len(p) && !strings.Contains(p, " /") {
		return p
	}
	return `"` + quoted.String() + `"`
}

// binaryLiteral deflates content and writes it in git's base 85, each line led by a letter for its byte count.
func binaryLiteral(content []byte) string {
	const (
		counts = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits = "0123456789" + counts + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	var deflated bytes.Buffer
	deflater := zlib.NewWriter(&deflated)
	// Writes to a buffer cannot fail.
	_, _ = deflater.Write(content)
	_ = deflater.Close()
	text := fmt.Appendf(nil, "literal %d\n", len(content))
	for line := range slices.Chunk(deflated.Bytes(), len(counts)) {
		text = append(text, counts[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			value := binary.BigEndian.Uint32(padded[:])
			for power := uint32(85 * 85 * 85 * 85); power > 0; power /= 85 {
				text = append(text, digits[value/power%85])
			}
		}
		text = append(text, '\n')
	}
	return string(text) + "\n"
}
