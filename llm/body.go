package llm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
)

// encoding is a message as one model's wire has it: JSON values, each with a comma before it.
type encoding struct {
	form  string
	items []byte
	// later follows the last result of the message's group.
	later []byte
}

func (m *model) encoded(message *Message) (*encoding, error) {
	if e := message.encoded.Load(); e != nil && e.form == m.form {
		return e, nil
	}
	e, err := m.wire.encode(m, message)
	if err != nil {
		return nil, err
	}
	e.form = m.form
	message.encoded.Store(e)
	return e, nil
}

// commaJSON encodes each value after a comma.
func commaJSON[T any](values ...T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		out.WriteByte(',')
		if err := encoder.Encode(value); err != nil {
			return nil, err
		}
		out.Truncate(out.Len() - len("\n"))
	}
	return out.Bytes(), nil
}

// body is a request's JSON in pieces, so that the history is neither encoded nor copied again. Its list of
// messages comes last, so one request's bytes begin the next's.
type body struct {
	pieces net.Buffers
	// listBegun is set between a list's bracket and its first item.
	listBegun bool
}

// newBody begins an object with the fields of head and the request's tools, and leaves it open.
func newBody(m *model, request Request, head any, tool func(event.ToolSpec) any) (*body, error) {
	fields, err := json.Marshal(head)
	if err != nil {
		return nil, err
	}
	b := &body{pieces: make(net.Buffers, 0, 2*len(request.Messages)+16)}
	b.add(fields[:len(fields)-1])
	if len(request.Tools) > 0 {
		tools, err := encodedTools(m.API, request.Tools, tool)
		if err != nil {
			return nil, err
		}
		b.beginList(toolsField)
		b.addItems(tools)
		b.add(endList)
	}
	return b, nil
}

var (
	toolsField    = []byte(`,"tools":[`)
	messagesField = []byte(`,"messages":[`)
	endList       = []byte(`]`)
	endLastList   = []byte(`]}`)
)

func (b *body) add(piece []byte) { b.pieces = append(b.pieces, piece) }

func (b *body) beginList(opening []byte) {
	b.add(opening)
	b.listBegun = true
}

func (b *body) addItems(items []byte) {
	if len(items) == 0 {
		return
	}
	if b.listBegun {
		items, b.listBegun = items[len(","):], false
	}
	b.add(items)
}

// finish adds the messages as the last field, on a wire where they are a flat list.
func (b *body) finish(m *model, field []byte, messages []*Message) error {
	b.beginList(field)
	var later []byte
	for i, message := range messages {
		e, err := m.encoded(message)
		if err != nil {
			return err
		}
		b.addItems(e.items)
		if later = append(later, e.later...); later != nil && (i+1 == len(messages) || messages[i+1].Role != Tool) {
			b.addItems(later)
			later = nil
		}
	}
	b.add(endLastList)
	return nil
}

func (b *body) size() (size int64) {
	for _, piece := range b.pieces {
		size += int64(len(piece))
	}
	return size
}

// open returns the body's bytes. The last of them are withheld if beforeEnd fails.
func (b *body) open(beforeEnd func() error) io.ReadCloser {
	return io.NopCloser(&bodyReader{unread: slices.Clone(b.pieces), beforeEnd: beforeEnd})
}

type bodyReader struct {
	unread    net.Buffers
	beforeEnd func() error
}

func (r *bodyReader) Read(p []byte) (int, error) {
	n, err := r.unread.Read(p)
	if n > 0 && len(r.unread) == 0 && r.beforeEnd != nil {
		if err := r.beforeEnd(); err != nil {
			return 0, err
		}
	}
	return n, err
}

var (
	toolLists = newCache[uint64, []byte](64)
	toolSeed  = maphash.MakeSeed()
	noSchema  = json.RawMessage(`{"type":"object","properties":{}}`)
)

// encodedTools encodes a list of tools once. Hashing it takes a small part of the time.
func encodedTools(api string, specs []event.ToolSpec, tool func(event.ToolSpec) any) ([]byte, error) {
	id := maphash.String(toolSeed, api)
	for _, spec := range specs {
		id = maphash.Comparable(toolSeed, [...]uint64{id, maphash.String(toolSeed, spec.Name),
			maphash.String(toolSeed, spec.Description), maphash.Bytes(toolSeed, spec.Schema)})
	}
	if encoded, found := toolLists.Get(id); found {
		return encoded, nil
	}
	tools := make([]any, len(specs))
	for i, spec := range specs {
		if len(spec.Schema) == 0 {
			spec.Schema = noSchema
		}
		tools[i] = tool(spec)
	}
	encoded, err := commaJSON(tools...)
	if err == nil {
		toolLists.Add(id, encoded)
	}
	return encoded, err
}

// content returns what the model is shown of a message. Only a message with calls has blank text, which servers refuse.
func (m *model) content(message *Message) (text string, images []event.Image) {
	text, images = message.Text, message.Images
	if len(images) > 0 && !m.info.Vision {
		return strings.TrimSpace(text + "\n(This model cannot be shown the image.)"), nil
	}
	switch {
	case strings.TrimSpace(text) != "":
		return text, images
	case len(message.Calls) > 0:
		return "", images
	case len(images) > 0:
		return "(image)", images
	}
	return "(empty)", nil
}

func dataURL(image event.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

func argumentsOf(call event.Action) string { return cmp.Or(string(call.Args), "{}") }

var notInIdentifiers = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// identifier makes another provider's call id, or a tool name that a model made up, fit the strictest wire.
func identifier(name string) string {
	const longest, sumLength = 64, 9
	plain := notInIdentifiers.ReplaceAllString(name, "_")
	if plain == name && name != "" && len(name) <= longest {
		return name
	}
	return fmt.Sprintf("%.*s_%08x", longest-sumLength, plain, crc32.ChecksumIEEE([]byte(name)))
}

// digest stands for a name that the provider need not learn.
func digest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:16])
}

// pairs returns the metadata that is set.
func (d Metadata) pairs() map[string]string {
	pairs := map[string]string{}
	for name, value := range map[string]string{"conversation": d.Conversation, "user": d.User, "agent": d.Agent} {
		if value != "" {
			pairs[name] = event.Line(value, 512)
		}
	}
	return pairs
}
