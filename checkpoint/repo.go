package checkpoint

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// repo is what a git repository says about ignoring. It is read, not asked of git, which would run whatever
// commands the workspace's configuration names.
type repo struct {
	dir, gitDir string
	// tracked is sorted, and relative to dir.
	tracked []string
	exclude []byte
	stamps  [2]stamp
}

var usesSHA256 = regexp.MustCompile(`(?i)objectformat\s*=\s*sha256`)

func readRepo(root *os.Root, dir string) *repo {
	r := &repo{dir: dir, gitDir: join(dir, ".git")}
	if elsewhere, ok := strings.CutPrefix(string(readOptional(root, r.gitDir)), "gitdir: "); ok {
		r.gitDir = path.Join(dir, strings.TrimSpace(elsewhere))
	}
	r.stamps = r.currentStamps(root.Name())
	hashSize := sha1.Size
	if usesSHA256.Match(readOptional(root, r.gitDir+"/config")) {
		hashSize = sha256.Size
	}
	r.tracked = indexPaths(readOptional(root, r.gitDir+"/index"), hashSize)
	r.exclude = readOptional(root, r.gitDir+"/info/exclude")
	return r
}

func (r *repo) currentStamps(workspace string) (stamps [2]stamp) {
	for i, name := range []string{"index", "info/exclude"} {
		if info, err := os.Lstat(workspace + "/" + r.gitDir + "/" + name); err == nil {
			stamps[i] = stampOf(info)
		}
	}
	return stamps
}

// rulesChanged reports whether the repository now tracks or excludes other paths.
func (r *repo) rulesChanged(workspace string) bool {
	if r.stamps == r.currentStamps(workspace) {
		return false
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return true
	}
	defer root.Close()
	now := readRepo(root, r.dir)
	r.stamps = now.stamps
	return !slices.Equal(r.tracked, now.tracked) || !bytes.Equal(r.exclude, now.exclude)
}

// tracks reports whether git tracks p or something under it.
func (r *repo) tracks(p string) bool {
	if r == nil {
		return false
	}
	p = within(r.dir, p)
	if _, found := slices.BinarySearch(r.tracked, p); found {
		return true
	}
	i, _ := slices.BinarySearch(r.tracked, p+"/")
	return i < len(r.tracked) && strings.HasPrefix(r.tracked[i], p+"/")
}

// indexPaths returns the paths in a git index of version 2, 3 or 4, as far as it is sound. See gitformat-index(5).
func indexPaths(index []byte, hashSize int) []string {
	const headerSize, statSize, extendedFlag = 12, 40, 0x40
	if len(index) < headerSize || string(index[:4]) != "DIRC" {
		return nil
	}
	version, count := binary.BigEndian.Uint32(index[4:]), binary.BigEndian.Uint32(index[8:])
	var paths []string
	previous := ""
	for rest := index[headerSize:]; count > 0 && len(rest) > statSize+hashSize+4; count-- {
		start, shared := statSize+hashSize+2, ""
		if rest[statSize+hashSize]&extendedFlag != 0 {
			start += 2
		}
		if version == 4 {
			dropped, size := gitVarint(rest[start:])
			start, shared = start+size, previous[:len(previous)-min(dropped, len(previous))]
		}
		length := bytes.IndexByte(rest[start:], 0)
		if length < 0 || len(shared)+length > maxPathLength {
			break
		}
		previous = shared + string(rest[start:start+length])
		paths = append(paths, previous)
		size := start + length + 1
		if version != 4 {
			size = (size + 7) &^ 7
		}
		rest = rest[min(size, len(rest)):]
	}
	return paths
}

// gitVarint reads git's offset encoding, up to the three bytes that a path's length can need.
func gitVarint(data []byte) (value, size int) {
	for size < min(len(data), 3) {
		b := data[size]
		value, size = value<<7|int(b&0x7f), size+1
		if b&0x80 == 0 {
			break
		}
		value++
	}
	return value, size
}
