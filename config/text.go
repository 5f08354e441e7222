package config

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a file that a person wrote, as DecodeText does. It refuses one of more than limit bytes.
func ReadText(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %s", path, humanize.IBytes(uint64(limit)))
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > limit {
		return "", tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1)) // a pipe has no size
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", tooLarge
	}
	text, err := DecodeText(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// DecodeText turns UTF-8, or UTF-16 with a byte order mark, into a string without the mark and with LF line ends.
func DecodeText(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("decode text: %w; save it as UTF-8", err)
	}
	return strings.ReplaceAll(string(decoded), "\r\n", "\n"), nil
}
