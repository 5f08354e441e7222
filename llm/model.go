package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"charm.land/catwalk/pkg/catwalk"

	"github.com/steadyhands/steadyhands/event"
)

const (
	// quickRetries times the calls that Backoff allows in an hour must stay within 40 requests.
	quickRetries  = 1
	maxErrorBytes = 900
	bytesPerToken = 4
	// shortestScrubbed keeps a placeholder key such as "x" from shredding a message.
	shortestScrubbed = 4
)

// wire is one wire format.
type wire interface {
	// encode returns one message as the wire has it, each item with a comma before it.
	encode(m *model, message *Message) (*encoding, error)
	// body returns the request's body, without the parameters that p leaves out.
	body(m *model, request Request, p *parameters) (*body, error)
	// stream sends the request through the exchange and reads the reply to its last event.
	stream(ctx context.Context, x *exchange, r *reply) error
}

type model struct {
	route
	env    map[string]string
	wire   wire
	info   Info
	listed catwalk.Model
	prices prices
	// origin marks the opaque data that this model made. form is the same for models that encode messages alike.
	origin, form string
	endpoint     *endpoint
}

func newModel(r route, env map[string]string) *model {
	m := &model{route: r, env: env, wire: wires[r.API], endpoint: endpointOf(r)}
	listed, isListed := lookUp(r)
	m.listed, m.prices = listed, pricesOf(r, listed, isListed)
	m.info = Info{
		Name: r.Model.Model, Endpoint: r.BaseURL, MaxInputTokens: cmp.Or(r.MaxInputTokens, m.listedInputTokens()),
		Vision: valueOr(r.Vision, listed.SupportsImages), Patches: valueOr(r.Patches, recentGPT.MatchString(r.Model.Model)),
		TextTools: r.TextTools, Priced: m.prices.known, Cheap: r.Cheap, Fallbacks: r.Fallbacks,
	}
	m.origin = r.API + " " + r.BaseURL + " " + m.info.Name
	if m.form = m.origin; m.info.Vision {
		m.form += " vision"
	}
	return m
}

// listedInputTokens is the model's window less room for its reply.
func (m *model) listedInputTokens() int {
	window := int(m.listed.ContextWindow)
	if window == 0 {
		return unknownWindow
	}
	output := cmp.Or(m.MaxOutputTokens, int(m.listed.DefaultMaxTokens))
	if m.API == apiAnthropic {
		output = m.anthropicMaxTokens()
	}
	return window - min(output, window/3)
}

func (m *model) Info() Info { return m.info }

func (m *model) Complete(ctx context.Context, request Request) (Response, error) {
	started := time.Now()
	ctx, span := m.startSpan(ctx, request)
	defer span.End()
	response, fault := m.complete(ctx, request)
	response.Spend.Unpriced = min(response.Spend.Unpriced, 1)
	response.Spend.LatencyMS = time.Since(started).Milliseconds()
	recordSpan(span, response, fault)
	switch {
	case fault == nil:
		response.Spend.Calls = 1
		return response, nil
	case ctx.Err() != nil:
		return Response{}, ctx.Err()
	case response.Spend.InputTokens > 0:
		fault.Spend = response.Spend
	}
	return Response{}, fault
}

// complete passes the gate and makes attempts. The response holds their spend even when they fail.
func (m *model) complete(ctx context.Context, request Request) (Response, *Error) {
	key, err := m.key(ctx)
	if err != nil {
		return Response{}, asError(err)
	}
	pass, wait := m.endpoint.gate(key).enter(time.Now())
	if wait > 0 {
		return Response{}, &Error{Class: Throttled, RetryAfter: wait, Message: m.info.Name + " is throttled for this key"}
	}
	response, fault := m.attempts(ctx, request, key, pass)
	pass.leave(time.Now(), fault)
	if fault == nil {
		return response, nil
	}
	if fault.status == http.StatusUnauthorized && m.APIKeyCommand != "" {
		m.endpoint.keyCommand(m.APIKeyCommand, m.env).forget()
	}
	return response, m.public(fault, key)
}

// public returns a failure as others may see it: one line, without the key, with the next step.
func (m *model) public(fault *Error, key string) *Error {
	message, class := fault.Message, fault.Class
	if key == "" && fault.status == http.StatusUnauthorized {
		class = NoKey
	}
	if len(key) >= shortestScrubbed {
		message = strings.NewReplacer(key, "[key]", url.QueryEscape(key), "[key]").Replace(message)
	}
	return &Error{Class: class, Message: event.Line(message, maxErrorBytes) + m.advice(fault, key),
		RetryAfter: fault.RetryAfter, Window: fault.Window, BlamesImage: fault.BlamesImage}
}

func (m *model) key(ctx context.Context) (string, error) {
	key, err := keyOf(m.Model).known(m.env)
	if key != "" || err != nil || m.APIKeyCommand == "" {
		return key, err
	}
	return m.endpoint.keyCommand(m.APIKeyCommand, m.env).get(ctx, m.APIKeyCommand, m.env)
}

// attempts tries again at once after a cut stream, and without what the server refuses.
func (m *model) attempts(ctx context.Context, request Request, key string, pass *pass) (Response, *Error) {
	var spend event.Metrics
	params := m.endpoint.parameters()
	for retries := 0; ; {
		r := &reply{onText: request.OnText}
		fault := m.attempt(ctx, request, params, &exchange{model: m, key: key, accepted: pass.accepted}, r)
		spend = spend.Plus(m.prices.spend(r.usage))
		if fault == nil {
			for _, name := range m.endpoint.learn(params) {
				slog.WarnContext(ctx, "the server refuses a parameter, so it is left out", "model", m.info.Name, "parameter", name)
			}
			return r.response(m, request.Stop, spend), nil
		}
		if r.text.Len() > 0 && request.OnRestart != nil {
			request.OnRestart()
		}
		switch {
		case ctx.Err() != nil:
			return Response{Spend: spend}, fault
		case fault.quick && retries < quickRetries:
			retries++
		case !m.disownIfStale(fault.refusal, request.Messages) && !params.dropNamedIn(fault.refusal):
			return Response{Spend: spend}, fault
		}
	}
}

func (m *model) attempt(ctx context.Context, request Request, params *parameters, x *exchange, r *reply) *Error {
	var err error
	if x.body, err = m.wire.body(m, request, params); err != nil {
		return failure(Fatal, "cannot encode the request: %v", err)
	}
	ctx = x.begin(ctx)
	err = m.wire.stream(ctx, x, r)
	fault := x.end(err)
	if fault != nil {
		return fault
	}
	if r.size() > maxEventBytes {
		return tooLarge()
	}
	if r.usage.input == 0 {
		// A budget must hold on a server that counts nothing, too.
		r.usage.input, r.usage.output = promptBytes(request)/bytesPerToken+1, r.size()/bytesPerToken+1
		return nil
	}
	return m.silentCut(request, r)
}

func asError(err error) *Error {
	if fault, ok := errors.AsType[*Error](err); ok {
		return fault
	}
	return failure(Fatal, "%v", err)
}

// reply gathers one attempt's answer.
type reply struct {
	onText          func(string)
	text, reasoning strings.Builder
	calls           []Call
	opaque          json.RawMessage
	truncated       bool
	usage           usage
	fromOllama      bool
}

func (r *reply) addText(delta string) {
	r.text.WriteString(delta)
	if delta != "" && r.onText != nil {
		r.onText(delta)
	}
}

func (r *reply) size() int {
	size := r.text.Len() + r.reasoning.Len()
	for _, call := range r.calls {
		size += len(call.Arguments)
	}
	return size
}

func (r *reply) response(m *model, stop []string, spend event.Metrics) Response {
	response := Response{Text: r.text.String(), Reasoning: strings.TrimSpace(r.reasoning.String()), Calls: r.calls,
		Truncated: r.truncated, Model: m.info.Name, Spend: spend}
	// Not every server takes stop sequences. What follows one is void, and so is a cut there.
	for _, sequence := range stop {
		if before, _, found := strings.Cut(response.Text, sequence); found && sequence != "" {
			response.Text, response.Truncated = before, r.truncated && len(r.calls) > 0
		}
	}
	if r.opaque != nil {
		response.Opaque = &event.Opaque{Origin: m.origin, Data: r.opaque}
	}
	return response
}
