package files

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/steadyhands/steadyhands/sandbox/runner/glob"
)

const maxGlobFiles = 100

type datedFile struct {
	path    string
	changed int64
}

func (env Env) glob(req Request) (Response, error) {
	dir, rest := splitGlob(req.Pattern)
	if dir != "" && !filepath.IsAbs(dir) {
		dir = filepath.Join(cmp.Or(req.Path, env.Workspace), dir)
	}
	wanted, err := glob.Parse(rest)
	if err != nil {
		return Response{}, err
	}
	s, info, err := env.newSearch(cmp.Or(dir, req.Path))
	if err != nil {
		return Response{}, err
	}
	if !info.IsDir() {
		return Response{}, fmt.Errorf("%s is not a directory", s.root)
	}
	found := s.newestFirst(env.Workspace, wanted)
	var out strings.Builder
	for _, file := range found[:min(len(found), maxGlobFiles)] {
		out.WriteString(file.path + "\n")
	}
	if len(found) == 0 {
		fmt.Fprintf(&out, "No file under %s matches.\n", s.root)
	}
	if len(found) > maxGlobFiles {
		fmt.Fprintf(&out, "[These are the newest %d of %d files. Narrow the pattern or the path.]\n", maxGlobFiles, len(found))
	}
	return Response{Text: out.String() + s.caveats()}, nil
}

// splitGlob takes off the plain directories at the start of a glob, which need no search. The rest stays tied to them.
func splitGlob(pattern string) (dir, rest string) {
	plain := pattern
	if i := strings.IndexAny(pattern, `*?[{\`); i >= 0 {
		plain = pattern[:i]
	}
	slash := strings.LastIndexByte(plain, '/')
	if slash < 0 {
		return "", pattern
	}
	return pattern[:slash+1], "/" + cmp.Or(pattern[slash+1:], "**")
}

func (s *search) newestFirst(workspace string, wanted glob.Set) []datedFile {
	var mu sync.Mutex
	var found []datedFile
	s.walk(workspace, wanted, func(path string, entry fs.DirEntry) {
		if info, err := entry.Info(); err == nil {
			mu.Lock()
			defer mu.Unlock()
			found = append(found, datedFile{path, info.ModTime().UnixNano()})
		}
	})
	slices.SortFunc(found, func(a, b datedFile) int {
		return cmp.Or(cmp.Compare(b.changed, a.changed), strings.Compare(a.path, b.path))
	})
	return found
}
