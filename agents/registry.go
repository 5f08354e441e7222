package agents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// The built-in agents. Coder is the default.
const (
	Coder    = "coder"
	Explorer = "explorer"
)

// Registered is the Source of an agent that is written in Go.
const Registered = "built in"

// Description says what an agent is for and where it comes from.
type Description struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Source is Registered, or the path of a Markdown file.
	Source string `json:"source"`
	Model  string `json:"model,omitempty"`
}

type registration struct {
	Description
	make func() Agent
}

var registry = struct {
	sync.RWMutex
	byName map[string]registration
}{byName: map[string]registration{}}

func init() {
	Register(Coder, "Changes code and runs commands until the task is done and verified.", func() Agent { return &Base{} })
	Register(Explorer, "Reads and searches the workspace to answer a question. It cannot change anything.", newExplorer)
}

// Register makes an agent known by name, in any letter case. It panics if the name is empty or taken.
func Register(name, description string, make func() Agent) {
	registry.Lock()
	defer registry.Unlock()
	key := strings.ToLower(name)
	if _, taken := registry.byName[key]; taken || name == "" {
		panic(fmt.Sprintf("agents: the name %q is empty or taken", name))
	}
	registry.byName[key] = registration{Description{Name: name, Description: description, Source: Registered}, make}
}

// New makes an instance of a registered agent, or of the coder for an empty name.
func New(name string) (Agent, error) {
	found, ok := lookup(name)
	if !ok {
		return nil, unknownAgent(name, List())
	}
	return found.make(), nil
}

// List describes the registered agents, in order of name.
func List() []Description {
	registry.RLock()
	defer registry.RUnlock()
	var all []Description
	for _, r := range registry.byName {
		all = append(all, r.Description)
	}
	slices.SortFunc(all, func(a, b Description) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func lookup(name string) (registration, bool) {
	registry.RLock()
	defer registry.RUnlock()
	found, ok := registry.byName[strings.ToLower(cmp.Or(name, Coder))]
	return found, ok
}

func unknownAgent(name string, known []Description) error {
	var names []string
	for _, d := range known {
		names = append(names, d.Name)
	}
	return fmt.Errorf("unknown agent %q: choose one of %s", name, strings.Join(names, ", "))
}
