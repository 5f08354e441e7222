package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

// folders are a sandbox's lasting state. The sandbox writes journal and home, so the host never reads them.
type folders struct{ root, journal, home, outputs string }

// StateDir holds each sandbox's lasting state, in a folder under its safe name.
func (m *Manager) StateDir() string { return filepath.Join(m.home, "sandboxes", "state") }

func (m *Manager) folders(id string) folders {
	root := filepath.Join(m.StateDir(), event.SafeName(id))
	return folders{root, filepath.Join(root, "journal"), filepath.Join(root, "home"), filepath.Join(root, "outputs")}
}

func (f folders) create() error {
	if err := errors.Join(os.MkdirAll(f.journal, 0o700), os.MkdirAll(f.home, 0o700), os.MkdirAll(f.outputs, 0o700)); err != nil {
		return fmt.Errorf("make the sandbox's folders: %w", err)
	}
	return nil
}

// record is written before a sandbox starts and removed after it has stopped, so any worker of the home can find
// it. It is not synced: no sandbox outlives a power cut.
type record struct {
	ID     string     `json:"id"`
	Local  bool       `json:"local,omitempty"`
	Engine string     `json:"engine,omitempty"`
	Setup  wire.Setup `json:"setup"`
	// Censuses are those of a container's shared folders.
	Censuses []census `json:"censuses,omitempty"`
}

func (m *Manager) recordsDir() string { return filepath.Join(m.home, "sandboxes", "running") }

func (m *Manager) recordPath(id string) string {
	return filepath.Join(m.recordsDir(), event.SafeName(id)+".json")
}

func (m *Manager) writeRecord(r record) error {
	data, err := json.Marshal(r)
	if err == nil {
		err = os.MkdirAll(m.recordsDir(), 0o700)
	}
	path := m.recordPath(r.ID)
	if err == nil {
		err = os.WriteFile(path+".new", data, 0o600)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		return fmt.Errorf("record the sandbox: %w", err)
	}
	return nil
}

func (m *Manager) readRecord(id string) (record, bool) { return readRecordAt(m.recordPath(id)) }

func readRecordAt(path string) (r record, found bool) {
	data, err := os.ReadFile(path)
	found = err == nil && json.Unmarshal(data, &r) == nil
	return r, found
}

func (m *Manager) records() (all []record) {
	entries, _ := os.ReadDir(m.recordsDir()) // it is missing until the first start
	for _, entry := range entries {
		if r, found := readRecordAt(filepath.Join(m.recordsDir(), entry.Name())); found && filepath.Ext(entry.Name()) == ".json" {
			all = append(all, r)
		}
	}
	return all
}
