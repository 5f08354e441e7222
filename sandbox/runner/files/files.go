// Package files views, edits and searches files on behalf of the model. It is compiled into the runner, so paths
// and symlinks are resolved inside the sandbox, and it uses the standard library alone.
package files

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/steadyhands/steadyhands/sandbox/runner/clip"
)

// Op is a kind of request.
type Op string

// The operations. The first five are spelt as the editor tool spells its commands.
const (
	OpView    Op = "view"
	OpCreate  Op = "create"
	OpReplace Op = "str_replace"
	OpInsert  Op = "insert"
	OpUndo    Op = "undo_edit"
	OpPatch   Op = "patch"
	OpGlob    Op = "glob"
	OpGrep    Op = "grep"
)

// The limits on what is read, written and shown.
const (
	MaxFileBytes  = 32 << 20 // of a file that is edited or searched; viewing has no limit
	MaxImageBytes = 3 << 20  // providers take 5 MB after base64
	MaxTextBytes  = 30_000   // of the text in a response
)

// Env is where a request is carried out.
type Env struct {
	// State is a durable folder for the journal and for undo.
	State string
	// Key names the action. Requests with the same key change files once, and get the same response.
	Key string
	// Workspace is the project's folder. Dir is the shell's, against which relative paths are resolved.
	Workspace, Dir string
	// Mask hides secrets. It sees text before that is clipped, and may be nil.
	Mask func(string) string
}

// Request is one operation with its arguments.
type Request struct {
	Op   Op     `json:"op"`
	Path string `json:"path,omitempty"`
	// Text is a new file, a replacement, the lines to insert, or a patch.
	Text string `json:"text,omitempty"`
	Old  string `json:"old,omitempty"`
	// Line is the first line to view, or the one to insert after. End is the last to view; 0 means the file's last.
	Line int `json:"line,omitempty"`
	End  int `json:"end,omitempty"`
	// Images says that the model can see.
	Images bool `json:"images,omitempty"`

	Pattern       string `json:"pattern,omitempty"`
	Include       string `json:"include,omitempty"`
	CaseSensitive bool   `json:"case_sensitive,omitempty"`
}

// Response is what came of a request. Its text is masked, bounded and valid UTF-8.
type Response struct {
	Text    string   `json:"text"`
	Failed  bool     `json:"failed,omitempty"`
	Image   *Image   `json:"image,omitempty"`
	Changes []Change `json:"changes,omitempty"`
}

// Image is a picture that was viewed.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// Change is the part of a file that an edit touched, with a few lines around it, for making a diff.
type Change struct {
	Path string `json:"path"`
	// Line is the number of the first line of Before and After.
	Line    int    `json:"line"`
	Before  string `json:"before,omitempty"`
	After   string `json:"after,omitempty"`
	Created bool   `json:"created,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	// Omitted is set, and the texts are empty, where the change is too large to show.
	Omitted bool `json:"omitted,omitempty"`
}

// Do carries out a request. It is safe for concurrent use.
func Do(env Env, req Request) Response {
	response, err := env.do(req)
	if err != nil {
		return Response{Text: env.bound(err.Error()), Failed: true}
	}
	return response
}

func (env Env) do(req Request) (Response, error) {
	edit, changesFiles := map[Op]func(Request) (proposal, error){
		OpCreate: env.create, OpReplace: env.replace, OpInsert: env.insert, OpUndo: env.undo, OpPatch: env.patch,
	}[req.Op]
	if changesFiles {
		return env.once(func() (proposal, error) { return edit(req) })
	}
	read, known := map[Op]func(Request) (Response, error){OpView: env.view, OpGlob: env.glob, OpGrep: env.grep}[req.Op]
	if !known {
		return Response{}, fmt.Errorf("unknown operation %q", req.Op)
	}
	if err := Recover(env.State); err != nil {
		return Response{}, err
	}
	response, err := read(req)
	response.Text = env.bound(response.Text)
	return response, err
}

func (env Env) mask(text string) string {
	if env.Mask == nil {
		return text
	}
	return env.Mask(text)
}

func (env Env) bound(text string) string { return clip.Text(env.mask(text), MaxTextBytes) }

func (env Env) absolute(path string) string { return resolveIn(cmp.Or(env.Dir, env.Workspace), path) }

func resolveIn(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
