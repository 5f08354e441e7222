package web

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// summary is one row of the list.
type summary struct {
	ID      string      `json:"id"`
	State   event.State `json:"state"`
	Task    string      `json:"task"`
	Agent   string      `json:"agent,omitempty"`
	Parent  string      `json:"parent,omitempty"`
	Started time.Time   `json:"started,omitzero"`
	Price   string      `json:"price"`
}

type listing struct {
	Conversations []summary `json:"conversations"`
	// Warning names the conversations that could not be read.
	Warning string `json:"warning,omitempty"`
}

func (s *server) list(r *http.Request) (listing, error) {
	all, err := s.Client.List(r.Context())
	if all == nil && err != nil {
		return listing{}, err
	}
	found := listing{Conversations: make([]summary, len(all))}
	if err != nil {
		found.Warning = event.Line(err.Error(), 1000)
	}
	for i, status := range all {
		found.Conversations[i] = summary{
			ID: status.ID, State: status.State, Task: status.Task, Agent: status.Agent, Parent: status.Parent, Started: status.Started,
			Price: status.Total.Price(),
		}
	}
	return found, nil
}

type description struct {
	Status   event.Status   `json:"status"`
	Settings event.Settings `json:"settings"`
	Price    string         `json:"price"`
	// Preview is all that the pending action would do.
	Preview     string `json:"preview,omitempty"`
	TemporalURL string `json:"temporal_url,omitempty"`
}

func (s *server) describe(r *http.Request) (description, error) {
	ctx, id := r.Context(), r.PathValue("id")
	status, err := s.Client.Status(ctx, id)
	if err != nil {
		return description{}, err
	}
	// A conversation that has only just been started has a status before it is stored.
	base, err := s.Client.Base(ctx, id)
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return description{}, err
	}
	found := description{Status: status, Settings: base.Settings, Price: status.Total.Price(), TemporalURL: s.temporalURL(id)}
	if status.Pending != nil {
		action, err := s.Client.PendingAction(ctx, *status.Pending)
		if err != nil {
			return description{}, err
		}
		found.Preview = tools.Preview(action)
	}
	return found, nil
}

func (s *server) temporalURL(id string) string {
	base, err := url.Parse(s.TemporalUI)
	if err != nil || base.Host == "" {
		return ""
	}
	return base.JoinPath("namespaces", url.PathEscape(cmp.Or(s.Namespace, "default")), "workflows", url.PathEscape(id)).String()
}

// choices is what the form for a new conversation offers.
type choices struct {
	Agents []agents.Description `json:"agents"`
	Models []string             `json:"models"`
	// The rest are the defaults.
	Agent     string `json:"agent"`
	Model     string `json:"model"`
	Sandbox   string `json:"sandbox"`
	Workspace string `json:"workspace"`
}

func (s *server) choices(*http.Request) (choices, error) {
	// A file that cannot be read is reported when a conversation starts; here the others are offered.
	library, _ := agents.LoadLibrary(s.Config.Home, s.Workspace)
	return choices{
		Agents: library.Agents(), Models: append([]string{}, slices.Sorted(maps.Keys(s.Config.Models))...),
		Agent: s.Config.Run.Agent, Model: s.Config.LLM.Model, Sandbox: s.Config.Sandbox.Kind, Workspace: s.Workspace,
	}, nil
}
