package notify_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/notify"
)

type delivery struct {
	header http.Header
	body   []byte
}

func receiver(t *testing.T, code int) (string, chan delivery) {
	got := make(chan delivery, 20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- delivery{r.Header, body}
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, r.URL.Path, code)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/hidden", got
}

func TestSignature(t *testing.T) {
	const key = "a plain secret"
	for _, secret := range []string{key, "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))} {
		url, got := receiver(t, http.StatusOK)
		require.NoError(t, notify.Send(t.Context(), config.Notify{URL: url, Secret: secret}, "a.b\n7", event.Status{}))
		d, mac := <-got, hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "%s.%s.%s", d.header.Get("webhook-id"), d.header.Get("webhook-timestamp"), d.body)
		assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), d.header.Get("webhook-signature"))
		assert.NotContains(t, d.header.Get("webhook-id"), ".")
	}
}

func TestBody(t *testing.T) {
	url, got := receiver(t, http.StatusOK)
	status := event.Status{
		ID: "fix", State: event.AwaitingConfirmation,
		Pending: &event.Pending{Action: "7", Risk: event.RiskHigh, Summary: "`\n<!channel> & <https://example.com|click>"},
	}
	require.NoError(t, notify.Send(t.Context(), config.Notify{URL: url}, "fix-1", status))
	var body struct {
		Text, Type string
		Data       event.Status
	}
	require.NoError(t, json.Unmarshal((<-got).body, &body))
	assert.Equal(t, "Conversation `fix` waits for a confirmation.\n"+
		"Action 7 (HIGH): `ˋ &lt;!channel&gt; &amp; &lt;https://example.com|click&gt;`\nNext: `steady confirm fix 7`", body.Text)
	assert.Equal(t, "conversation.awaiting_user_confirmation", body.Type)
	assert.Equal(t, status, body.Data)
}

func TestFailures(t *testing.T) {
	check := func(cfg config.Notify, permanent bool) {
		err := notify.Send(t.Context(), cfg, "a", event.Status{})
		require.Error(t, err)
		assert.Equal(t, permanent, notify.Permanent(err), err)
		assert.NotRegexp(t, `hidden|127\.0`, err.Error())
	}
	for code, permanent := range map[int]bool{307: true, 400: true, 404: true, 410: true, 408: false, 429: false, 503: false} {
		url, got := receiver(t, code)
		check(config.Notify{URL: url}, permanent)
		assert.Len(t, got, 1)
	}
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	check(config.Notify{URL: untrusted.URL + "/hidden"}, false)
	check(config.Notify{URL: untrusted.URL + "/hidden", Secret: "whsec_!"}, true)
	check(config.Notify{URL: "hidden"}, true)
	check(config.Notify{URL: "::hidden"}, true)
}
