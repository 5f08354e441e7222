package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a file or pipe that a person wrote, as DecodeText does. It refuses one of more than limit bytes.
func ReadText(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := readAtMost(file, path, limit)
	if err != nil {
		return "", err
	}
	text, err := DecodeText(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Opener is os.OpenFile, or the same method of an os.Root.
type Opener func(name string, flag int, perm fs.FileMode) (*os.File, error)

// ReadRegular reads a file that a sandbox may have made. It waits for no pipe, and refuses all but a regular file of
// at most limit bytes. The caller says which file an error is about.
func ReadRegular(open Opener, name string, limit int64) ([]byte, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return readAtMost(file, "it", limit)
}

// readAtMost calls the file by subject when it refuses it.
func readAtMost(file *os.File, subject string, limit int64) ([]byte, error) {
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() <= limit {
		data, err := io.ReadAll(io.LimitReader(file, limit+1)) // a pipe has no size, and a file may grow
		if err != nil || int64(len(data)) <= limit {
			return data, err
		}
	}
	return nil, fmt.Errorf("%s is larger than the limit of %s", subject, humanize.IBytes(uint64(limit)))
}

// DecodeText turns UTF-8, or UTF-16 with a byte order mark, into a string without the mark and with LF line ends.
func DecodeText(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("decode text: %w; save it as UTF-8", err)
	}
	return strings.ReplaceAll(string(decoded), "\r\n", "\n"), nil
}
