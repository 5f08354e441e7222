// Package mcp offers the tools of the MCP servers in the user's own configuration, over stdio and streamable HTTP.
package mcp

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/tools"
)

// Pool holds connections to servers. Each conversation has its own, so that none sees another's browser or session.
type Pool struct {
	mu      sync.Mutex
	servers map[string][]*server
}

// NewPool returns an empty pool.
func NewPool() *Pool { return &Pool{servers: map[string][]*server{}} }

// Tools starts the configured servers for a conversation, unless it has them already, and returns their tools in
// a fixed order. If some cannot be reached, it returns the others' tools with the error, and tries again next time.
func (p *Pool) Tools(ctx context.Context, cfg *config.Config, conversation string) ([]tools.Tool, error) {
	servers, err := p.serversOf(cfg, conversation)
	if err != nil || len(servers) == 0 {
		return nil, err
	}
	offered, failures := make([][]tools.Tool, len(servers)), make([]error, len(servers))
	var listing sync.WaitGroup
	for i, s := range servers {
		listing.Go(func() { offered[i], failures[i] = s.tools(ctx) })
	}
	listing.Wait()
	return slices.Concat(offered...), errors.Join(failures...)
}

// serversOf reads the file again while a server has never worked, so that mending it takes effect.
func (p *Pool) serversOf(cfg *config.Config, conversation string) ([]*server, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.servers[conversation]
	if known != nil && !slices.ContainsFunc(known, (*server).unlisted) {
		return known, nil
	}
	entries, err := readEntries(cfg)
	if err != nil {
		return nil, err
	}
	var servers []*server
	for _, e := range entries {
		if i := slices.IndexFunc(known, func(s *server) bool { return s.entry.equal(e) }); i >= 0 {
			servers = append(servers, known[i])
		} else {
			servers = append(servers, newServer(e, cfg))
		}
	}
	for _, s := range known {
		if !slices.Contains(servers, s) {
			go s.close()
		}
	}
	if p.servers[conversation] = servers; servers == nil {
		delete(p.servers, conversation)
	}
	return servers, nil
}

// Release ends a conversation's servers. Its next call of Tools starts them afresh.
func (p *Pool) Release(conversation string) {
	p.mu.Lock()
	servers := p.servers[conversation]
	delete(p.servers, conversation)
	p.mu.Unlock()
	closeAll(servers)
}

// Close ends all servers.
func (p *Pool) Close() {
	p.mu.Lock()
	var servers []*server
	for _, some := range p.servers {
		servers = append(servers, some...)
	}
	clear(p.servers)
	p.mu.Unlock()
	closeAll(servers)
}

func closeAll(servers []*server) {
	var closing sync.WaitGroup
	for _, s := range servers {
		closing.Go(s.close)
	}
	closing.Wait()
}
