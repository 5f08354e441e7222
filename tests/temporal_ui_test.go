package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// temporalPage is a page of Temporal's UI in a browser.
type temporalPage struct {
	t   *testing.T
	ctx context.Context
}

func openTemporalPage(t *testing.T, u *rig.User, path string) temporalPage {
	var server struct {
		Login string `json:"ui_login"`
	}
	require.NoError(t, json.Unmarshal([]byte(u.Must("server", "status", "--json").Stdout), &server))
	ctx, cancel := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.NoSandbox, chromedp.WindowSize(1400, 1000),
		chromedp.WSURLReadTimeout(rig.Patience), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	link, err := url.Parse(server.Login)
	require.NoError(t, err)
	link.Path = path
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(link.String())))
	return temporalPage{t, ctx}
}

func (p temporalPage) until(script string) {
	p.t.Helper()
	rig.Until(p.t, script, func() bool {
		met, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool](script)) // the page may be changing
		return met
	})
}

// click takes the first usable element that matches a selector and holds a text. The UI has hidden twins.
func (p temporalPage) click(selector, text string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`[...document.querySelectorAll(%q)]
		.filter(e => e.checkVisibility() && !e.disabled && e.textContent.includes(%q))
		.some(e => (e.focus(), e.click(), true))`, selector, text))
}

func TestConfirmFromTemporalsUI(t *testing.T) {
	u := rig.New(t, llmtest.Replies(rig.Risky("file"), llmtest.Finish("Done.")))
	chargeForOutput(u)
	u.Expect(4, "run", "--id", "watched", "push the branch")
	run := u.Connect().GetWorkflow(t.Context(), "watched", "").GetRunID()
	page := openTemporalPage(t, u, "/namespaces/default/workflows/watched/"+run+"/user-metadata")
	for _, text := range []string{"AWAITING_USER_CONFIRMATION", "$0.0", "pushes to a remote", rig.RiskyCommand("file"), "signal confirm with 1."} {
		page.until(fmt.Sprintf(`document.getElementById("user-metadata-current-details").contentDocument.body.innerText.includes(%q)`, text))
	}

	page.click("button", "More Actions")
	page.click("[data-testid=signal-button]", "Signal")
	page.click("[data-testid=signal-select-button]", "")
	page.click("[role=option]", "confirm")
	page.until(`(editor => editor.innerText.trim() === "1" || (editor.focus(), document.execCommand("insertText", false, "1"), false))
		(document.querySelector("dialog[open] .cm-content"))`)
	page.click("dialog[open] [data-testid=confirm-modal-button]", "")

	u.Await("watched", event.Finished)
	require.Equal(t, "ran\n", u.Read("file"))
}
