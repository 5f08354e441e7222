package host

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/steadyhands/steadyhands/event"
)

// Folders returns a conversation's folders as commands here see them, given the outputs folder that its model knows.
func (s *Site) Folders(outputs string) event.Folders {
	_, inside := s.outputsFolder(outputs)
	return event.Folders{Workspace: s.Sandbox.Workspace(), Outputs: inside}
}

// KeepOutput puts a result's text in the folder that commands know as outputs, for when it has left the model's
// view. The log has it too, so a failure loses nothing.
func (s *Site) KeepOutput(outputs string, action int, text string) {
	if len(text) <= event.InlineBytes {
		return
	}
	path := s.outputFile(outputs, action)
	if err := os.WriteFile(path, []byte(text), 0o644); errors.Is(err, os.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o755) == nil {
		_ = os.WriteFile(path, []byte(text), 0o644)
	}
}

// HasOutput reports whether KeepOutput has kept an action's result.
func (s *Site) HasOutput(outputs string, action int) bool {
	_, err := os.Stat(s.outputFile(outputs, action))
	return err == nil
}

func (s *Site) outputFile(outputs string, action int) string {
	folder, _ := s.outputsFolder(outputs)
	return filepath.Join(folder, strconv.Itoa(action)+".txt")
}

// outputsFolder goes by the folder's name and not the conversation's, because a fork keeps the name that its model knows.
func (s *Site) outputsFolder(known string) (onHost, inside string) {
	onHost, inside = s.Sandbox.Outputs(s.spec.ID)
	name := filepath.Base(known)
	return filepath.Join(filepath.Dir(onHost), name), filepath.Join(filepath.Dir(inside), name)
}
