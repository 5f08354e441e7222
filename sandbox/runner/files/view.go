package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	maxLineBytes = 4000
	// readLineBytes is how much of a line is masked. It is far more than is shown, so no secret is cut in two.
	readLineBytes = 256 << 10
	// pageBytes leaves room in a response for a closing note.
	pageBytes = MaxTextBytes - 500
	maxListed = 400
)

func (env Env) view(req Request) (Response, error) {
	path := env.absolute(req.Path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return listDirectory(path)
	}
	file, info, err := openRegular(path)
	if err != nil {
		return Response{}, explain(path, err)
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, readLineBytes)
	head, _ := reader.Peek(sniffBytes) // a fault comes again with the next read
	switch mediaType := imageType(head); {
	case mediaType != "" && req.Images:
		return viewImage(reader, path, mediaType)
	case mediaType != "":
		return Response{}, fmt.Errorf("%s is an image (%s, %d bytes), and this model cannot see images", path, mediaType, info.Size())
	case isBinary(head):
		return Response{}, fmt.Errorf("%s is binary or UTF-16 (%d bytes); inspect it with the shell", path, info.Size())
	case len(head) == 0:
		return Response{Text: path + " is empty."}, nil
	}
	text, err := env.page(reader, max(req.Line, 1), req.End)
	if err != nil {
		return Response{}, fmt.Errorf("%s: %w", path, err)
	}
	return Response{Text: text}, nil
}

// page shows lines first to last, or as many of them as fit. It reads no further than it shows.
func (env Env) page(reader *bufio.Reader, first, last int) (string, error) {
	if last != 0 && last < first {
		return "", fmt.Errorf("the range ends at line %d, before its start at %d", last, first)
	}
	var out strings.Builder
	for n := 1; last == 0 || n <= last; n++ {
		line, err := reader.ReadSlice('\n')
		if len(line) == 0 && errors.Is(err, io.EOF) {
			if n <= first {
				return "", fmt.Errorf("the range starts at line %d, but the file ends at line %d", first, n-1)
			}
			if last != 0 {
				fmt.Fprintf(&out, "[The file ends at line %d.]\n", n-1)
			}
			break
		}
		if n >= first {
			shown := env.numbered(n, line)
			if out.Len()+len(shown) > pageBytes {
				fmt.Fprintf(&out, "[Cut here. To go on, view with view_range [%d, -1].]\n", n)
				break
			}
			out.WriteString(shown)
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
	}
	return out.String(), nil
}

// numbered shows one line as cat -n does.
func (env Env) numbered(n int, line []byte) string {
	if n == 1 {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	text := strings.ToValidUTF8(env.mask(withoutEnding(string(line[:min(len(line), readLineBytes)]))), "\uFFFD")
	if len(text) > maxLineBytes {
		text = strings.ToValidUTF8(text[:maxLineBytes], "") + " [line cut]"
	}
	return fmt.Sprintf("%6d\t%s\n", n, text)
}

// imageType names the format, if it is one that providers take.
func imageType(head []byte) string {
	has := func(at int, magic string) bool { return len(head) > at && bytes.HasPrefix(head[at:], []byte(magic)) }
	switch {
	case has(0, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case has(0, "\xff\xd8\xff"):
		return "image/jpeg"
	case (has(0, "GIF87a") || has(0, "GIF89a")) && isBinary(head):
		return "image/gif"
	case has(0, "RIFF") && has(8, "WEBP"):
		return "image/webp"
	}
	return ""
}

func viewImage(reader io.Reader, path, mediaType string) (Response, error) {
	data, err := io.ReadAll(io.LimitReader(reader, MaxImageBytes+1))
	if err != nil {
		return Response{}, err
	}
	if len(data) > MaxImageBytes {
		return Response{}, fmt.Errorf("%s is over the limit of %d MiB for images; scale it down first", path, MaxImageBytes>>20)
	}
	return Response{Text: "The image " + path + ".", Image: &Image{MediaType: mediaType, Data: data}}, nil
}

// listDirectory shows two levels. One crowded directory does not push its siblings out.
func listDirectory(dir string) (Response, error) {
	const mostPerChild = 30
	top, err := visibleNames(dir)
	if err != nil {
		return Response{}, err
	}
	lines := []string{dir + ", two levels deep, without hidden files:"}
	room := maxListed - len(top)
	for _, name := range top[:min(len(top), maxListed)] {
		lines = append(lines, name)
		if !strings.HasSuffix(name, "/") {
			continue
		}
		children, _ := visibleNames(filepath.Join(dir, name)) // an unreadable one is listed without them
		shown := children[:max(min(len(children), mostPerChild, room), 0)]
		room -= len(shown)
		for _, child := range shown {
			lines = append(lines, name+child)
		}
		if len(shown) < len(children) {
			lines = append(lines, fmt.Sprintf("%s[%d more]", name, len(children)-len(shown)))
		}
	}
	if len(top) > maxListed {
		lines = append(lines, fmt.Sprintf("[%d more; use glob]", len(top)-maxListed))
	}
	return Response{Text: strings.Join(lines, "\n")}, nil
}

// visibleNames lists a directory without its dotfiles. The names of directories end in a slash.
func visibleNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name[0] == '.':
		case entry.IsDir():
			names = append(names, name+"/")
		default:
			names = append(names, name)
		}
	}
	return names, err
}
