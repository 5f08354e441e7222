package embedded

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

func addressOf(t *testing.T, server *Server, port int) string {
	_, frontend, err := net.SplitHostPort(server.Address)
	require.NoError(t, err)
	number, err := strconv.Atoi(frontend)
	require.NoError(t, err)
	return endpoint{Port: number - frontendPort}.address(port)
}

func TestStockCLINeedsTheToken(t *testing.T) {
	program := testenv.Program(t, "temporal")
	server, c := startServer(t, t.TempDir())
	startWorker(t, c)
	run := begin(t, c, "guarded", parked)
	signal := func(port int, token, text string) (string, error) {
		cmd := exec.Command(program, "workflow", "signal", "-w", "guarded", "--name", "go", "--input", strconv.Quote(text), "--client-connect-timeout", "20s")
		cmd.Env = []string{"HOME=" + t.TempDir(), "TEMPORAL_ADDRESS=" + addressOf(t, server, port), "TEMPORAL_TLS=false", "TEMPORAL_API_KEY=" + token}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	for port := range blockSize {
		output, err := signal(port, "", "no token")
		require.Error(t, err, "port %d: %s", port, output)
	}
	output, err := signal(frontendPort, "wrong", "wrong token")
	require.Error(t, err)
	require.Contains(t, output, "unauthorized")

	output, err = signal(frontendPort, server.Token, "right")
	require.NoError(t, err, output)
	var got string
	require.NoError(t, run.Get(t.Context(), &got))
	require.Equal(t, "right", got)
}

func TestGuards(t *testing.T) {
	server, _ := startServer(t, t.TempDir())

	t.Run("internal ports want a certificate", func(t *testing.T) {
		for _, port := range []int{internalFrontendPort, historyPort, matchingPort} {
			conn, err := tls.Dial("tcp", addressOf(t, server, port), &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}})
			require.NoError(t, err)
			_, err = conn.Read(make([]byte, 1))
			require.ErrorContains(t, err, "certificate required")
			_ = conn.Close()
		}
	})
	t.Run("the shortcut wants the token", func(t *testing.T) {
		options := server.ClientOptions()
		options.Credentials = nil
		_, err := client.DialContext(t.Context(), options)
		require.ErrorContains(t, err, "unauthorized")
	})
	t.Run("the UI", func(t *testing.T) {
		ask := func(method, path string, change func(*http.Request)) (int, http.Header) {
			request, err := http.NewRequest(method, server.UI+path, strings.NewReader("{}"))
			require.NoError(t, err)
			change(request)
			response, err := http.DefaultTransport.RoundTrip(request)
			require.NoError(t, err)
			defer response.Body.Close()
			return response.StatusCode, response.Header
		}
		code, header := ask("GET", "/namespaces?a=b&token="+server.Token, func(*http.Request) {})
		require.Equal(t, http.StatusSeeOther, code)
		require.Equal(t, "/namespaces?a=b", header.Get("Location"))
		cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
		require.NoError(t, err)
		require.NotContains(t, cookie.Value, server.Token)

		const list, signal = "/api/v1/namespaces", "/api/v1/namespaces/default/workflows/nobody/signal/go"
		for name, test := range map[string]struct {
			method, path string
			change       func(*http.Request)
			want         int
		}{
			"no login":       {"GET", list, func(*http.Request) {}, http.StatusUnauthorized},
			"wrong token":    {"GET", "/?token=wrong", func(*http.Request) {}, http.StatusUnauthorized},
			"logged in":      {"GET", list, func(r *http.Request) { r.AddCookie(cookie) }, http.StatusOK},
			"another host":   {"GET", list, func(r *http.Request) { r.AddCookie(cookie); r.Host = "example.test" }, http.StatusForbidden},
			"own origin":     {"POST", signal, func(r *http.Request) { r.AddCookie(cookie); r.Header.Set("Origin", server.UI) }, http.StatusNotFound},
			"another origin": {"POST", signal, func(r *http.Request) { r.AddCookie(cookie); r.Header.Set("Origin", "http://127.0.0.1:1") }, http.StatusForbidden},
		} {
			code, _ := ask(test.method, test.path, test.change)
			require.Equal(t, test.want, code, name)
		}
	})
}

func TestSignalFromTheUI(t *testing.T) {
	program := testenv.Program(t, "chromium")
	server, c := startServer(t, t.TempDir())
	startWorker(t, c)
	run := begin(t, c, "watched", parked)

	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.WindowSize(1400, 900),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	page := server.UI + "/namespaces/default/workflows/watched/" + run.GetRunID() + "/history"
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(page+"?token="+server.Token)))
	for _, control := range [][2]string{
		{"button", "More Actions"},
		{"[data-testid=signal-button]", "Signal"},
		{"[data-testid=signal-select-button]", ""},
		{"[role=option]", "go"},
		{"dialog[open] [data-testid=confirm-modal-button]", ""},
	} {
		require.Eventually(t, func() bool {
			clicked, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](fmt.Sprintf(clickScript, control[0], control[1])))
			return clicked
		}, patience, poll, "click %v", control)
	}
	require.NoError(t, run.Get(ctx, nil))
}

// clickScript clicks the first usable element that matches a selector and holds a text. The UI has hidden twins.
const clickScript = `[...document.querySelectorAll(%q)]
	.filter(e => e.checkVisibility() && !e.disabled && e.textContent.includes(%q))
	.some(e => (e.click(), true))`
