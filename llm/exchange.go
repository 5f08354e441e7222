package llm

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	defaultTimeout      = 30 * time.Minute
	defaultStallTimeout = 5 * time.Minute
	connectTimeout      = 10 * time.Second
	// drainTime is how long a connection may take to become reusable after a reply's last event.
	drainTime = 2 * time.Second

	maxEventBytes     = 16 << 20
	maxStreamBytes    = 128 << 20
	maxErrorBodyBytes = 64 << 10
)

// transports holds a pool of connections for each proxy setting. A transport follows no redirects.
var transports = newCache[httpproxy.Config, *http.Transport](16)

func transportFor(env map[string]string) *http.Transport {
	proxy := httpproxy.Config{
		HTTPProxy:  cmp.Or(env["HTTP_PROXY"], env["http_proxy"]),
		HTTPSProxy: cmp.Or(env["HTTPS_PROXY"], env["https_proxy"]),
		NoProxy:    cmp.Or(env["NO_PROXY"], env["no_proxy"]),
	}
	return shared(transports, proxy, func() *http.Transport {
		choose := proxy.ProxyFunc()
		return &http.Transport{
			Proxy:               func(r *http.Request) (*url.URL, error) { return choose(r.URL) },
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     90 * time.Second,
		}
	})
}

type beforeSendKey struct{}

// WithBeforeSend has check called, on another goroutine, just before the last bytes of each request leave. The
// connection stands by then, and the headers are out. If it fails, the provider never gets a whole request.
func WithBeforeSend(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, beforeSendKey{}, check)
}

// exchange is one HTTP request, and the HTTP client that both SDKs are given for it. It swaps in the body that is
// already encoded, classes every failure, and hands back a well-formed event stream whatever the server sent.
type exchange struct {
	model    *model
	key      string
	body     *body
	accepted func()

	ctx          context.Context
	cancel       context.CancelCauseFunc
	detach       func() bool
	beforeSend   func() error
	stall, limit *time.Timer
	response     *http.Response
	received     int
}

// begin starts the clocks. The request's context outlives the caller's, so that a finished stream can be drained.
func (x *exchange) begin(caller context.Context) context.Context {
	x.ctx, x.cancel = context.WithCancelCause(context.WithoutCancel(caller))
	x.beforeSend, _ = caller.Value(beforeSendKey{}).(func() error)
	x.detach = context.AfterFunc(caller, func() { x.cancel(failure(Down, "the call was cancelled")) })
	timeout := cmp.Or(x.model.Timeout, defaultTimeout)
	x.limit = time.AfterFunc(timeout, func() {
		x.cancel(failure(Down, "the reply took more than %s (%s)", timeout, x.model.setting("timeout")))
	})
	x.stall = time.AfterFunc(x.stallTimeout(), func() {
		x.cancel(cut("the server was silent for %s (%s)", x.stallTimeout(), x.model.setting("stall_timeout")))
	})
	if caller.Err() != nil {
		x.cancel(caller.Err())
	}
	return x.ctx
}

func (x *exchange) stallTimeout() time.Duration {
	return cmp.Or(x.model.StallTimeout, defaultStallTimeout)
}

// end classes the wire's error, and frees the connection without making the caller wait for it.
func (x *exchange) end(err error) *Error {
	x.detach()
	if err == nil {
		x.limit.Reset(drainTime)
		go func() {
			_, _ = io.CopyN(io.Discard, x.response.Body, maxErrorBodyBytes)
			x.close()
		}()
		return nil
	}
	defer x.close()
	if fault, ok := errors.AsType[*Error](cmp.Or(context.Cause(x.ctx), err)); ok {
		return fault
	}
	return connectionFailure(err, x.model.BaseURL)
}

func (x *exchange) close() {
	x.limit.Stop()
	x.stall.Stop()
	if x.response != nil {
		_ = x.response.Body.Close()
	}
	x.cancel(nil)
}

// Do implements the HTTP client of both SDKs.
func (x *exchange) Do(request *http.Request) (*http.Response, error) {
	request.GetBody = func() (io.ReadCloser, error) { return x.body.open(x.beforeSend), nil }
	request.Body, request.ContentLength = x.body.open(x.beforeSend), x.body.size()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "steadyhands")
	response, err := transportFor(x.model.env).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	x.response = response
	if response.StatusCode >= http.StatusMultipleChoices {
		page, _ := io.ReadAll(io.LimitReader(x, maxErrorBodyBytes))
		return nil, httpFailure(response.StatusCode, response.Header, page)
	}
	events, err := newEventStream(bufio.NewReader(x), response.Header, x.accepted)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Header: response.Header, Body: io.NopCloser(events)}, nil
}

// Read reads the server's answer, and notes that it has not stalled.
func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.response.Body.Read(p)
	x.stall.Reset(x.stallTimeout())
	if x.received += n; x.received > maxStreamBytes {
		return 0, tooLarge()
	}
	return n, err
}
