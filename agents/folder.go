package agents

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/steadyhands/steadyhands/config"
)

// Limits on what the library reads.
const (
	maxFileBytes = 256 << 10
	maxEntries   = 5000 // in one folder of skills or agents and all below it
	maxDepth     = 4
)

// folder is a place that the library reads from. Names in it have forward slashes.
type folder struct {
	dir string
	// trusted is set for the user's home, whose links may lead anywhere. Those of a workspace must stay inside it.
	trusted bool
}

func (f folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

func (f folder) open(name string, flag int, perm fs.FileMode) (*os.File, error) {
	if f.trusted {
		return os.OpenFile(f.path(name), flag, perm)
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, flag, perm)
	// os.Root's own refusal is the one error that does not come from the system.
	if errno := syscall.Errno(0); err != nil && !errors.As(err, &errno) {
		return nil, errors.New("it is a link that leads out of its folder, or an absolute one: make it a copy or a relative link")
	}
	return file, err
}

// openDir refuses all but a folder, so that a named pipe cannot hang the worker.
func (f folder) openDir(name string) (*os.File, error) {
	return f.open(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

// read returns a file's text. Its errors name the file.
func (f folder) read(name string) (string, error) {
	text, err := f.decode(name)
	return text, f.blame(name, err)
}

func (f folder) decode(name string) (string, error) {
	data, err := config.ReadRegular(f.open, name, maxFileBytes)
	if err != nil {
		return "", err
	}
	return config.DecodeText(data)
}

func (f folder) blame(name string, err error) error {
	var onPath *fs.PathError
	if errors.As(err, &onPath) {
		err = onPath.Err
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.path(name), err)
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// markdownFiles lists the Markdown files under dir, if that exists. Of a folder with a SKILL.md it lists only that.
func (f folder) markdownFiles(dir string) ([]string, error) {
	search := markdownSearch{folder: f, left: maxEntries}
	search.visit(dir, 0)
	return search.found, errors.Join(search.errs...)
}

type markdownSearch struct {
	folder
	left  int
	found []string
	errs  []error
}

func (s *markdownSearch) visit(dir string, depth int) {
	entries, err := s.list(dir)
	if err != nil {
		if !absent(err) {
			s.errs = append(s.errs, s.blame(dir, err))
		}
		return
	}
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return isSkillFile(e.Name()) }); i >= 0 && depth > 0 {
		entries = entries[i : i+1]
	}
	for _, entry := range entries {
		switch name := strings.ToLower(entry.Name()); {
		case strings.HasPrefix(name, "."), name == "readme.md", s.left < 0:
		case path.Ext(name) == ".md" && !entry.IsDir():
			s.found = append(s.found, path.Join(dir, entry.Name()))
		case !entry.Type().IsRegular() && depth < maxDepth:
			s.visit(path.Join(dir, entry.Name()), depth+1)
		}
	}
}

func (s *markdownSearch) list(dir string) ([]fs.DirEntry, error) {
	file, err := s.openDir(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.ReadDir(s.left + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if s.left -= len(entries); s.left < 0 {
		return nil, fmt.Errorf("there are more than %d files among the skills or agents: move some away", maxEntries)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

func isSkillFile(name string) bool { return strings.EqualFold(path.Base(name), "SKILL.md") }
