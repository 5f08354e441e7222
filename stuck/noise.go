package stuck

import (
	"iter"
	"strings"
)

// withoutNoise yields the parts of an output that lie between its pids, times, durations, addresses and
// temporary names. It is one pass by hand because it runs on every result, where a regexp costs milliseconds.
func withoutNoise(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		kept := 0
		for at := nextCandidate(text, 0); at < len(text); at = nextCandidate(text, at) {
			length, noise := measure(text[:at], text[at:])
			if noise {
				if !yield(strings.TrimRight(text[kept:at], " ")) { // padding varies with a number's width
					return
				}
				kept = at + length
			}
			at += length
		}
		yield(text[kept:])
	}
}

// nextCandidate finds the next slash or digit, which are neighbours in ASCII.
func nextCandidate(text string, from int) int {
	for from < len(text) && text[from]-'/' > '9'-'/' {
		from++
	}
	return from
}

// measure returns the length of the token that rest begins with, and whether it is noise.
func measure(before, rest string) (length int, noise bool) {
	if rest[0] == '/' {
		length = temporaryName(rest)
		return max(length, 1), length > 0
	}
	digits := span(rest, isDigit)
	if digits < len(rest) {
		if length = shapedNoise(before, rest, digits); length > 0 {
			return length, true
		}
	}
	unixTime := rest[0] == '1' && (digits == 10 || digits == 13 || digits == 19)
	if unixTime || isLabelled(before) {
		return withFraction(rest, digits), true
	}
	return digits, false
}

// shapedNoise measures noise that is known by what follows its first digits.
func shapedNoise(before, rest string, digits int) int {
	switch rest[digits] {
	case '\n':
		return 0
	case ':':
		return clock(before, rest, digits)
	case '-', '/':
		if fits(rest, "0000-00-00T00:") || fits(rest, "0000-00-00 00:") || fits(rest, "0000/00/00 00:") {
			return len("0000-00-00T") + clock(" ", rest[len("0000-00-00T"):], 2)
		}
	case 'x':
		if hex := span(rest[digits+1:], isAlphanumeric); rest[:digits] == "0" && hex >= 9 {
			return len("0x") + hex
		}
	case ']': // sshd[812]: and ==812== are how daemons and sanitizers give their pid
		if strings.HasSuffix(before, "[") && (fits(rest[digits:], "] 0") || (digits > 2 && fits(rest[digits:], "]:"))) {
			return digits
		}
	case '=':
		if strings.HasSuffix(before, "==") && strings.HasPrefix(rest[digits:], "==") {
			return digits
		}
	default:
		return suffixed(before, rest, digits)
	}
	return 0
}

func clock(before, rest string, digits int) int {
	switch after := rest[digits:]; {
	case digits > 2:
		return 0
	case fits(after, ":00:00"):
		return withFraction(rest, digits+len(":00:00"))
	case digits == 2 && fits(after, ":00") && !fits(after, ":00:") && !strings.HasSuffix(before, ":"): // not file:line:column
		return withFraction(rest, digits+len(":00"))
	}
	return 0
}

// suffixed measures a duration, a pid in the shell's report of a death, or the file that holds a long result.
func suffixed(before, rest string, digits int) int {
	if strings.HasPrefix(rest[digits:], ".txt") && strings.HasSuffix(before, "/") {
		return digits
	}
	end := withFraction(rest, digits)
	if end < len(rest) && rest[end] == ' ' {
		end++
	}
	unit := span(rest[end:], isLetter)
	switch rest[end : end+unit] {
	case "ns", "us", "µs", "ms", "s", "sec", "secs", "second", "seconds", "milliseconds", "m", "min", "minutes", "h",
		"Killed", "Terminated", "Aborted", "Segmentation":
		if before == "" || !isLetter(before[len(before)-1]) || fits(before[max(len(before)-2, 0):], "0m") {
			return end + unit
		}
	}
	return 0
}

// isLabelled reports whether the words before a number say that it differs from run to run.
func isLabelled(before string) bool {
	end := len(before)
	for end > 0 && isLabelSeparator(before[end-1]) {
		end--
	}
	if end >= 3 && before[end-1] == ']' {
		return fits(before[end-3:], "[0] ") // the shell's "[1] 812"
	}
	start := end
	for start > 0 && isLetter(before[start-1]) {
		start--
	}
	var lower [len("timestamp")]byte
	if end-start < 2 || end-start > len(lower) {
		return false
	}
	for i := range end - start {
		lower[i] = before[start+i] | 0x20
	}
	switch string(lower[:end-start]) {
	case "pid", "ppid", "pgid", "tid", "process", "job", "goroutine", "thread", "node", "pytest", "seed",
		"time", "timestamp", "elapsed", "took", "duration", "ms", "real":
		return true
	}
	return false
}

func temporaryName(rest string) int {
	for _, folder := range [...]string{"/tmp/", "/T/"} {
		if strings.HasPrefix(rest, folder) {
			return len(folder) + span(rest[len(folder):], func(c byte) bool {
				return isAlphanumeric(c) || c == '.' || c == '_' || c == '-'
			})
		}
	}
	return 0
}

// fits reports whether text begins with shape, in which 0 stands for any digit.
func fits(text, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if text[i] != shape[i] && (shape[i] != '0' || !isDigit(text[i])) {
			return false
		}
	}
	return true
}

func withFraction(text string, end int) int {
	if end+1 < len(text) && (text[end] == '.' || text[end] == ',') && isDigit(text[end+1]) {
		return end + 1 + span(text[end+1:], isDigit)
	}
	return end
}

func span(text string, in func(byte) bool) int {
	n := 0
	for n < len(text) && in(text[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool        { return c-'0' <= 9 }
func isLetter(c byte) bool       { return (c|0x20)-'a' < 26 || c >= 0x80 }
func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

func isLabelSeparator(c byte) bool {
	return c == ' ' || c == '=' || c == ':' || c == '"' || c == '#' || c == '(' || c == '-' || c == '\t'
}
