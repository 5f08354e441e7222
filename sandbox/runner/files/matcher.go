package files

import (
	"bytes"
	"encoding/binary"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// matcher finds the lines that match a regular expression. Go's engine is slow, most of all when it ignores case,
// so it sees only the lines that hold a needle.
type matcher struct {
	regexp *regexp.Regexp
	// needles are in lower case, and every match holds one of them. Without any, each line is tried.
	needles [][]byte
}

func newMatcher(expression string, caseSensitive bool) (*matcher, error) {
	flags, prefix := syntax.Perl, ""
	if !caseSensitive {
		flags, prefix = flags|syntax.FoldCase, "(?i)"
	}
	parsed, err := syntax.Parse(expression, flags)
	if err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(prefix + expression)
	return &matcher{regexp: compiled, needles: needlesOf(parsed)}, err
}

func needlesOf(re *syntax.Regexp) [][]byte {
	var needles [][]byte
	switch re.Op {
	case syntax.OpLiteral:
		for run := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool { return r >= utf8.RuneSelf }) {
			needles = moreTelling(needles, [][]byte{[]byte(strings.ToLower(run))})
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range re.Sub {
			needles = moreTelling(needles, needlesOf(part))
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			more := needlesOf(choice)
			if more == nil {
				return nil
			}
			needles = append(needles, more...)
		}
	}
	return needles
}

// moreTelling picks the set whose shortest needle is longer.
func moreTelling(a, b [][]byte) [][]byte {
	shortest := func(needles [][]byte) int {
		if needles == nil {
			return 0
		}
		return len(slices.MinFunc(needles, func(x, y []byte) int { return len(x) - len(y) }))
	}
	if shortest(b) > shortest(a) {
		return b
	}
	return a
}

// lines yields the matching lines, without their endings, each with its offset. It may overwrite scratch.
func (m *matcher) lines(data []byte, scratch *[]byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		if m.needles != nil {
			*scratch = lowerASCII(*scratch, data)
		}
		hits := slices.Repeat([]int{-1}, len(m.needles))
		for from := 0; from < len(data); {
			hit := m.nextHit(*scratch, from, hits)
			if hit >= len(data) {
				return
			}
			start := linesBack(data, hit, 0)
			from = linesOn(data, hit, 1)
			line := bytes.TrimSuffix(bytes.TrimSuffix(data[start:from], lf), crlf[:1])
			if m.regexp.Match(line) && !yield(start, line) {
				return
			}
		}
	}
}

// nextHit returns the first offset from here on that is worth trying. hits remembers each needle's next one.
func (m *matcher) nextHit(lower []byte, from int, hits []int) int {
	if m.needles == nil {
		return from
	}
	for i, needle := range m.needles {
		if hits[i] < from {
			hits[i] = len(lower)
			if at := bytes.Index(lower[from:], needle); at >= 0 {
				hits[i] = from + at
			}
		}
	}
	return slices.Min(hits)
}

// lowerASCII lowers A to Z, eight bytes at a time, and keeps every offset as it is.
func lowerASCII(buffer, data []byte) []byte {
	const each, top = 0x0101010101010101, 0x8080808080808080
	buffer = append(append(buffer[:0], data...), "padding"...)
	for rest := buffer; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word &^ top
		upper := (low + each*(0x80-'A')) &^ (low + each*(0x7f-'Z')) &^ word & top
		binary.LittleEndian.PutUint64(rest, word|upper>>2)
	}
	return buffer[:len(data)]
}
