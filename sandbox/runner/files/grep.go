package files

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/steadyhands/steadyhands/sandbox/runner/glob"
)

const (
	maxGrepLines     = 200
	maxGrepLineBytes = 300
)

func (env Env) grep(req Request) (Response, error) {
	m, err := newMatcher(req.Pattern, req.CaseSensitive)
	if err != nil {
		return Response{}, fmt.Errorf("the pattern is not valid: %w. Put a backslash before characters that are meant literally", err)
	}
	wanted, err := glob.Parse(cmp.Or(req.Include, "*"))
	if err != nil {
		return Response{}, err
	}
	s, info, err := env.newSearch(req.Path)
	if err != nil {
		return Response{}, err
	}
	paths := []string{s.root}
	if info.IsDir() {
		paths = s.regularFiles(env.Workspace, wanted)
	}
	text := listMatches(paths, env.scanFiles(s, m, paths))
	if text == "" {
		text = fmt.Sprintf("No match in the %d files under %s.\n", len(paths), s.root)
	}
	return Response{Text: text + s.caveats()}, nil
}

func (s *search) regularFiles(workspace string, wanted glob.Set) []string {
	var mu sync.Mutex
	var paths []string
	s.walk(workspace, wanted, func(path string, entry fs.DirEntry) {
		if entry.Type().IsRegular() {
			mu.Lock()
			defer mu.Unlock()
			paths = append(paths, path)
		}
	})
	slices.Sort(paths)
	return paths
}

// scanFiles returns each file's matching lines. Files are taken in order until there are more lines than can be
// shown, so the same search always shows the same ones.
func (env Env) scanFiles(s *search, m *matcher, paths []string) [][]string {
	lines := make([][]string, len(paths))
	var next, found atomic.Int64
	var workers sync.WaitGroup
	for range searchWorkers {
		workers.Go(func() {
			var data, scratch []byte
			for found.Load() <= maxGrepLines && !s.outOfTime() {
				i := int(next.Add(1)) - 1
				if i >= len(paths) {
					return
				}
				var read bool
				if data, read = readText(paths[i], data); !read {
					s.unread.Add(1)
				}
				lines[i] = env.matchingLines(m, bytes.TrimPrefix(data, []byte(byteOrderMark)), &scratch)
				found.Add(int64(len(lines[i])))
			}
		})
	}
	workers.Wait()
	return lines
}

// readText reads a file into buffer, and a binary one as empty. Plain system calls halve the cost of a small file.
func readText(path string, buffer []byte) (data []byte, ok bool) {
	data = buffer[:0]
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return data, false
	}
	defer syscall.Close(fd)
	for len(data) <= MaxFileBytes {
		step := max(len(data), 64<<10)
		data = slices.Grow(data, step)
		n, err := syscall.Read(fd, data[len(data):len(data)+step])
		switch {
		case err == syscall.EINTR:
			continue
		case err != nil:
			return data[:0], false
		case n == 0:
			return data, true
		}
		if data = data[:len(data)+n]; isBinary(data) {
			return data[:0], true
		}
	}
	return data[:0], false
}

func (env Env) matchingLines(m *matcher, data []byte, scratch *[]byte) []string {
	var lines []string
	number, counted := 1, 0
	for start, line := range m.lines(data, scratch) {
		number, counted = number+bytes.Count(data[counted:start], lf), start
		if lines = append(lines, fmt.Sprintf("%6d\t%s\n", number, env.excerpt(m, line))); len(lines) > maxGrepLines {
			break
		}
	}
	return lines
}

// excerpt shows a line or, of a long one, the part around its match.
func (env Env) excerpt(m *matcher, line []byte) string {
	text := strings.ToValidUTF8(env.mask(string(line)), "\uFFFD")
	if len(text) <= maxGrepLineBytes {
		return text
	}
	from := 0
	if match := m.regexp.FindStringIndex(text); match != nil {
		from = max(match[0]-maxGrepLineBytes/3, 0)
	}
	return strings.ToValidUTF8(text[from:min(from+maxGrepLineBytes, len(text))], "") + " [line cut]"
}

func listMatches(paths []string, lines [][]string) string {
	var out strings.Builder
	shown := 0
	for i, path := range paths {
		for j, line := range lines[i] {
			if j == 0 {
				line = path + "\n" + line
			}
			if shown == maxGrepLines || out.Len()+len(line) > pageBytes {
				fmt.Fprintf(&out, "[Cut after %d lines; there are more. Narrow the pattern, the path or include.]\n", shown)
				return out.String()
			}
			out.WriteString(line)
			shown++
		}
	}
	return out.String()
}
