package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// MaxFrame is the most bytes that one frame may have.
const MaxFrame = 64 << 20

// The ways in which a frame can be unfit. The stream stays usable after either.
var (
	ErrGarbled  = errors.New("a frame was garbled")
	ErrTooLarge = fmt.Errorf("the message is larger than %d MB", MaxFrame>>20)
)

const sumLength = 8

// Encode returns v as a frame: a line of checksum and JSON. The newline before it ends whatever a writer that
// died left half written.
func Encode(v any) ([]byte, error) {
	frame := bytes.NewBufferString("\n00000000")
	encoder := json.NewEncoder(frame)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	if frame.Len() > MaxFrame {
		return nil, ErrTooLarge
	}
	data := frame.Bytes()
	copy(data[1:], checksum(data[1+sumLength:len(data)-1]))
	return data, nil
}

// Decode reads one whole frame into v.
func Decode(frame []byte, v any) error {
	line := bytes.Trim(frame, "\n")
	if len(line) < sumLength || checksum(line[sumLength:]) != string(line[:sumLength]) {
		return ErrGarbled
	}
	if err := json.Unmarshal(line[sumLength:], v); err != nil {
		return fmt.Errorf("%w: %w", ErrGarbled, err)
	}
	return nil
}

func checksum(body []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(body)) }

// Reader reads the frames of a stream.
type Reader struct{ stream *bufio.Reader }

// NewReader returns a Reader of the stream.
func NewReader(stream io.Reader) *Reader { return &Reader{bufio.NewReaderSize(stream, 32<<10)} }

// Read reads the next frame into v. After ErrGarbled it can be called again.
func (r *Reader) Read(v any) error {
	var line []byte
	for size := 0; ; {
		part, err := r.stream.ReadSlice('\n')
		if size += len(part); size <= MaxFrame {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil:
			return err
		case size == 1:
			line, size = line[:0], 0
		case size > MaxFrame:
			return ErrGarbled
		default:
			return Decode(line, v)
		}
	}
}
