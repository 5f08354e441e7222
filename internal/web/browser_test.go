package web

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

// tab is the page in Chromium, logged in.
type tab struct {
	testing.TB
	ctx  context.Context
	site *site
}

func (s *site) browse() *tab {
	s.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(s, "chromium")), chromedp.WindowSize(1360, 900), chromedp.StartTimeout(patience),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	s.Cleanup(release)
	ctx, _ := chromedp.NewContext(allocator)
	s.Cleanup(func() { _ = chromedp.Cancel(ctx) })
	require.NoError(s, chromedp.Do(ctx, chromedp.Navigate(s.login)))
	return &tab{TB: s.TB, ctx: ctx, site: s}
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	require.NoError(p, chromedp.Do(ctx, steps...))
}

func evaluate[T any](p *tab, expression string) T {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	require.NoError(p, err, expression)
	return value
}

// open loads the page afresh at a conversation.
func (p *tab) open(id string) {
	p.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate("http://"+p.site.address+"/#/"+url.PathEscape(id)))
}

func (p *tab) until(condition string) {
	p.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(poll) {
		// A page that is navigating cannot answer.
		if met, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")")); met {
			return
		}
		if time.Now().After(deadline) {
			p.Fatalf("never true: %s\nThe page shows:\n%s", condition, evaluate[string](p, "document.body.innerText"))
		}
	}
}

// sees waits for text to be shown in an element that the selector matches.
func (p *tab) sees(selector, text string) {
	p.Helper()
	p.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))", selector, text))
}

func (p *tab) count(selector string) int {
	p.Helper()
	return evaluate[int](p, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// press works a control by keyboard.
func (p *tab) press(selector string) {
	p.Helper()
	p.enter(selector, "\r")
}

func (p *tab) enter(selector, keys string) {
	p.Helper()
	p.until(fmt.Sprintf("(e => e && e.ariaBusy !== 'true' && (e.focus(), e === document.activeElement))(document.querySelector(%q))", selector))
	p.do(chromedp.KeyEvent(keys))
}
