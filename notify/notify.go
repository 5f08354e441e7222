// Package notify calls the user's webhook when a conversation needs a person or ends.
package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
)

// A redirect would take the signed body to somewhere that the user did not name.
var client = &http.Client{
	Timeout:       15 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

type permanentError string

func (e permanentError) Error() string { return string(e) }

// Permanent reports whether err is a failure of Send that no retry can mend.
func Permanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}

// Send makes one attempt to deliver status, and does nothing without a URL. Retries use the same deliveryID,
// by which the receiver can drop repeats. The URL is a secret, so no error contains it.
func Send(ctx context.Context, cfg config.Notify, deliveryID string, status event.Status) error {
	if cfg.URL == "" {
		return nil
	}
	body, err := json.Marshal(newPayload(status))
	if err != nil {
		return permanentError("encode the webhook's body: " + err.Error())
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, cfg.URL, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" || (request.URL.Scheme != "http" && request.URL.Scheme != "https") {
		return permanentError("notify.url is not a web address: set it to one that starts with https:// or http://")
	}
	request.Header.Set("Content-Type", "application/json")
	// The scheme allows no dots in an id, and a header no control characters.
	id := strings.ReplaceAll(event.SafeName(deliveryID), ".", "_")
	if err := sign(request.Header, cfg.Secret, id, body); err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("call the webhook: %w", withoutAddress(err))
	}
	defer response.Body.Close()
	return judge(response.StatusCode)
}

func sign(header http.Header, secret, id string, body []byte) error {
	now := time.Now()
	header.Set(webhooks.HeaderWebhookID, id)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if secret == "" {
		return nil
	}
	signer, err := newSigner(secret)
	if err != nil {
		return permanentError("notify.secret starts with whsec_ but the rest is not base64: copy it again")
	}
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return fmt.Errorf("sign the webhook: %w", err)
	}
	header.Set(webhooks.HeaderWebhookSignature, signature)
	return nil
}

func newSigner(secret string) (*webhooks.Webhook, error) {
	if strings.HasPrefix(secret, "whsec_") {
		return webhooks.NewWebhook(secret)
	}
	return webhooks.NewWebhookRaw([]byte(secret))
}

// withoutAddress keeps the cause of a failed call and drops the parts that quote the URL or its host.
func withoutAddress(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("look up its host: " + lookup.Err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate is not trusted, has expired or is for another host")
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err
	}
	if call, ok := errors.AsType[*url.Error](err); ok {
		return call.Err
	}
	return err
}

// judge leaves the answer's body out, because error pages often repeat the path that was asked for.
func judge(code int) error {
	answer := strings.TrimSpace(fmt.Sprintf("the webhook answered %d %s", code, http.StatusText(code)))
	switch {
	case code/100 == 2:
		return nil
	case code/100 == 3:
		return permanentError(answer + ": redirects are not followed, so set notify.url to the final address")
	case code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooEarly || code == http.StatusTooManyRequests:
		return errors.New(answer)
	}
	return permanentError(answer + ": check notify.url and notify.secret")
}
