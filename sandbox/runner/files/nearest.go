package files

import (
	"bytes"
	"strings"
)

// nearest shows the part of data that is most like the wanted lines, as the end of a sentence on a failed match.
func (env Env) nearest(data []byte, wanted []string) string {
	start, found := alignLines(data, wanted)
	if !found {
		start, found = alignLongestLine(data, wanted)
	}
	if !found {
		return ", nor does anything like it"
	}
	start = max(start-1, 0)
	from := linesOn(data, 0, start)
	return ". The nearest match follows; mind its whitespace.\n" + env.snippet(data[from:linesOn(data, from, len(wanted)+2)], start+1)
}

// alignLines finds the line, counted from 0, from which most of the wanted text agrees but for indentation.
func alignLines(data []byte, wanted []string) (start int, found bool) {
	const telling = 4 // shorter lines, such as braces, agree everywhere
	places := map[string]int{}
	for i, line := range wanted {
		if line = strings.TrimSpace(line); len(line) >= telling {
			places[line] = i
		}
	}
	votes, best, n := map[int]int{}, 0, 0
	for line := range bytes.Lines(data) {
		line = bytes.TrimSpace(line)
		if i, ok := places[string(line)]; ok {
			if votes[n-i] += len(line); votes[n-i] > best {
				start, best = n-i, votes[n-i]
			}
		}
		n++
	}
	return start, best > 0
}

// alignLongestLine goes by the line that shares most of its start and end with the longest wanted one.
func alignLongestLine(data []byte, wanted []string) (start int, found bool) {
	var longest []byte
	place := 0
	for i, line := range wanted {
		if line = strings.TrimSpace(line); len(line) > len(longest) {
			longest, place = []byte(line), i
		}
	}
	best, n := len(longest)/4, 0
	for line := range bytes.Lines(data) {
		if head, tail := commonEnds(bytes.TrimSpace(line), longest); head+tail > best {
			start, best, found = n-place, head+tail, true
		}
		n++
	}
	return start, found
}
