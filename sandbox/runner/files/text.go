package files

import (
	"bytes"
	"strings"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	sniffBytes    = 8000
)

var lf, crlf = []byte("\n"), []byte("\r\n")

// isBinary judges as git does, by a NUL byte near the start.
func isBinary(data []byte) bool {
	return bytes.IndexByte(data[:min(len(data), sniffBytes)], 0) >= 0
}

func countLines(data []byte) int {
	n := bytes.Count(data, lf)
	if len(data) > 0 && !bytes.HasSuffix(data, lf) {
		n++
	}
	return n
}

// lineAt returns the number of the line that holds offset.
func lineAt(data []byte, offset int) int { return bytes.Count(data[:offset], lf) + 1 }

// linesBack returns the start of the line n lines before the one that holds offset.
func linesBack(data []byte, offset, n int) int {
	for ; n >= 0 && offset >= 0; n-- {
		offset = bytes.LastIndexByte(data[:offset], '\n')
	}
	return offset + 1
}

// linesOn returns the offset after the next n line ends, or the end of data.
func linesOn(data []byte, offset, n int) int {
	for ; n > 0; n-- {
		i := bytes.IndexByte(data[offset:], '\n')
		if i < 0 {
			return len(data)
		}
		offset += i + 1
	}
	return offset
}

// endingAt returns how the line that holds offset ends or, if it has no ending, how the one before it does.
func endingAt(data []byte, offset int) string {
	end := bytes.LastIndexByte(data[:linesOn(data, offset, 1)], '\n')
	if bytes.HasSuffix(data[:end+1], crlf) {
		return "\r\n"
	}
	return "\n"
}

func withEnding(text, ending string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", ending)
}

func withoutEnding(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}

// commonEnds returns how many bytes a and b share at their start and, of the rest, at their end.
func commonEnds(a, b []byte) (head, tail int) {
	const block = 1024
	most := min(len(a), len(b))
	for head+block <= most && bytes.Equal(a[head:head+block], b[head:head+block]) {
		head += block
	}
	for head < most && a[head] == b[head] {
		head++
	}
	most -= head
	for tail+block <= most && bytes.Equal(a[len(a)-tail-block:len(a)-tail], b[len(b)-tail-block:len(b)-tail]) {
		tail += block
	}
	for tail < most && a[len(a)-tail-1] == b[len(b)-tail-1] {
		tail++
	}
	return head, tail
}
