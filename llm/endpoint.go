package llm

import (
	"crypto/sha256"
	"maps"
	"regexp"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

// endpoints holds what this process knows of each model at each URL. All conversations share it.
var endpoints = newCache[string, *endpoint](1024)

type endpoint struct {
	gates    *lru.Cache[[sha256.Size]byte, *gate]
	commands *lru.Cache[[sha256.Size]byte, *keyCommand]

	mu      sync.Mutex
	refused map[string]bool
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

// shared returns the cache's value for key, which the first caller makes.
func shared[K comparable, V any](cache *lru.Cache[K, V], key K, create func() V) V {
	if value, found := cache.Get(key); found {
		return value
	}
	value := create()
	if earlier, found, _ := cache.PeekOrAdd(key, value); found {
		return earlier
	}
	return value
}

func endpointOf(r route) *endpoint {
	return shared(endpoints, r.API+" "+r.BaseURL+" "+r.Model.Model, func() *endpoint {
		return &endpoint{refused: map[string]bool{},
			gates: newCache[[sha256.Size]byte, *gate](256), commands: newCache[[sha256.Size]byte, *keyCommand](256)}
	})
}

func (e *endpoint) gate(key string) *gate {
	return shared(e.gates, sha256.Sum256([]byte(key)), func() *gate { return &gate{} })
}

// keyCommand keeps callers apart, because a command's output depends on its environment.
func (e *endpoint) keyCommand(command string, env map[string]string) *keyCommand {
	id := sha256.Sum256([]byte(strings.Join(append(environ(env), command), "\x00")))
	return shared(e.commands, id, func() *keyCommand { return &keyCommand{} })
}

func (e *endpoint) parameters() *parameters {
	e.mu.Lock()
	defer e.mu.Unlock()
	return &parameters{refused: maps.Clone(e.refused)}
}

// learn keeps what a call found refused, and returns what is new. It is called only after a success, so that a
// refusal that was misread leaves no trace.
func (e *endpoint) learn(p *parameters) (news []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name := range p.refused {
		if !e.refused[name] {
			e.refused[name] = true
			news = append(news, name)
		}
	}
	return news
}

// parameters tracks the optional parameters of one call.
type parameters struct {
	refused map[string]bool
	sent    []string
}

// use reports whether a wanted parameter may be sent.
func (p *parameters) use(name string, wanted bool) bool {
	if !wanted || p.refused[name] {
		return false
	}
	p.sent = append(p.sent, name)
	return true
}

// dropNamedIn gives up the parameter that a refusal names first, and reports whether there was one.
func (p *parameters) dropNamedIn(refusal string) bool {
	named, first := "", len(refusal)
	for _, name := range p.sent {
		if at := regexp.MustCompile(`(?i)\b` + name + `\b`).FindStringIndex(refusal); at != nil && at[0] < first {
			named, first = name, at[0]
		}
	}
	if p.sent = nil; named != "" {
		p.refused[named] = true
	}
	return named != ""
}
