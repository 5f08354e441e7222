package mcp

import (
	"errors"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func httpTransport(e entry) sdk.Transport {
	return &sdk.StreamableClientTransport{
		Endpoint:             e.url,
		HTTPClient:           &http.Client{Transport: withHeaders(e.headers), CheckRedirect: staySameOrigin},
		DisableStandaloneSSE: true,
		MaxEventSize:         maxMessageBytes,
		// With no stream resumed, "session not found" can only answer the call itself, which proves that it did not run.
		MaxRetries: -1,
	}
}

// withHeaders adds the configured headers to each request, and bounds the answer.
type withHeaders map[string]string

func (h withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range h {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessageBytes)
	}
	return response, err
}

// staySameOrigin keeps the headers, which hold keys, from going to another server.
func staySameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return errors.New("the server redirects to another origin; put that address in the url if you trust it")
	}
	if len(via) > 5 {
		return errors.New("the server redirects in a circle")
	}
	return nil
}
