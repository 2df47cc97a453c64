package console_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

var screenshots = flag.String("screenshots", "", "a folder to save pictures of the pages in")

// A tab is headless Chromium with the console open. It fails its test at any exception or breach of the page's policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, b *brokertest.Broker) *tab {
	chromium := brokertest.Installed(t, "chromium", "chromium-browser", "google-chrome")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for m, err := range messages {
			// A refused request is logged too, and is for the page to explain.
			if err == nil && (m.Type == chromedp.ConsoleException || m.Type == chromedp.ConsoleError) && !strings.HasPrefix(m.Text, "Failed to load resource") {
				t.Errorf("the browser reports: %s", m.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		<-heard
	})
	c := &tab{t, ctx}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the page says:\n%.4000s", c.text("body"))
		}
	})
	c.do(chromedp.EmulateViewport(1400, 690), chromedp.Navigate(b.AdminURL()))
	return c
}

func signedIn(t *testing.T, b *brokertest.Broker) *tab {
	c := open(t, b)
	c.signIn(b.AdminToken())
	c.sees("header", "revision")
	return c
}

func (c *tab) signIn(token string) {
	c.t.Helper()
	c.await(`document.activeElement.name === "token"`)
	eval[any](c, `document.activeElement.select()`)
	c.press(token + kb.Enter)
}

func (c *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	c.t.Helper()
	if err := chromedp.Do(c.ctx, steps...); err != nil {
		c.t.Fatal(err)
	}
}

// eval runs JavaScript, with the arguments as JSON in place of each %s.
func eval[T any](c *tab, script string, args ...any) T {
	c.t.Helper()
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i], _ = json.Marshal(arg)
	}
	result, err := chromedp.Run(c.ctx, chromedp.Evaluate[T](fmt.Sprintf("("+script+") ?? null", quoted...)))
	if err != nil {
		c.t.Fatalf("%s: %v", script, err)
	}
	return result
}

func (c *tab) await(script string, args ...any) {
	c.t.Helper()
	brokertest.Eventually(c.t, fmt.Sprint(script, args), func() bool { return eval[bool](c, "Boolean("+script+")", args...) })
}

// text returns what the elements of a selector show, with single spaces.
func (c *tab) text(selector string) string {
	c.t.Helper()
	return strings.Join(strings.Fields(eval[string](c, `[...document.querySelectorAll(%s)].map(e => e.innerText).join(" ")`, selector)), " ")
}

func (c *tab) sees(selector string, parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		brokertest.Eventually(c.t, fmt.Sprintf("%q is in %s", part, selector), func() bool { return strings.Contains(c.text(selector), part) })
	}
}

// keys waits until the elements of a selector are those with the keys.
func (c *tab) keys(selector string, want ...string) {
	c.t.Helper()
	c.await(`[...document.querySelectorAll(%s)].map(e => e.dataset.key).join() === %s`, selector, strings.Join(want, ","))
}

func (c *tab) press(keys string) {
	c.t.Helper()
	c.do(chromedp.KeyEvent(keys))
}

// search presses "/" as a keyboard does, where press would type it even though the page has taken it, and then types.
func (c *tab) search(text string) {
	c.t.Helper()
	if _, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"}); err != nil {
		c.t.Fatal(err)
	}
	c.press(text)
}

// choose presses Tab until the link or button that begins with a text has the focus, and then Enter.
func (c *tab) choose(text string) {
	c.t.Helper()
	const begins = `(e => e.matches("a, button") && e.innerText.replace(/\s+/g, " ").startsWith(%s))`
	c.await(`[...document.querySelectorAll("a, button")].some(`+begins+`)`, text)
	for tabs := 0; !eval[bool](c, begins+`(document.activeElement)`, text); tabs++ {
		if tabs == 150 {
			c.t.Fatalf("the keyboard does not get to %q", text)
		}
		c.press(kb.Tab)
	}
	c.press(kb.Enter)
}

// confirming does what opens a dialog, and answers that.
func (c *tab) confirming(accept bool, ask func()) {
	c.t.Helper()
	dialogs, answered := chromedp.Events(c.ctx, page.JavascriptDialogOpening), make(chan error, 1)
	go func() {
		for _, err := range dialogs {
			if err == nil {
				_, err = chromedp.Call(c.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: accept})
			}
			answered <- err
			return
		}
	}()
	ask()
	if err := <-answered; err != nil {
		c.t.Fatal(err)
	}
}

func (c *tab) prefer(scheme string) {
	c.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		c.t.Fatal(err)
	}
}

// leastContrast is the lowest ratio, as WCAG defines it, between any text and the first opaque background behind it.
const leastContrast = `(() => {
	const channels = colour => colour.match(/[\d.]+/g).map(n => colour.startsWith("rgb") ? n / 255 : Number(n));
	const light = colour => channels(colour).slice(0, 3).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const behind = e => channels(getComputedStyle(e).backgroundColor).length === 3 ? getComputedStyle(e).backgroundColor : behind(e.parentElement);
	return Math.min(...[...document.querySelectorAll("body *")].filter(e => [...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE))
		.map(e => light(getComputedStyle(e).color) / light(behind(e))).map(ratio => Math.max(ratio, 1 / ratio)));
})()`

// looksRight checks that the page is legible in light and in dark, and fits the window.
func (c *tab) looksRight(name string) {
	c.t.Helper()
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		c.prefer(scheme)
		backgrounds[eval[string](c, `getComputedStyle(document.body).backgroundColor`)] = true
		if contrast := eval[float64](c, leastContrast); contrast < 4.5 {
			c.t.Errorf("%s has text with a contrast of %.1f in %s", name, contrast, scheme)
		}
		if *screenshots != "" {
			picture, err := chromedp.Run(c.ctx, chromedp.FullScreenshot(100))
			if err == nil {
				err = os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture, 0o644)
			}
			if err != nil {
				c.t.Fatal(err)
			}
		}
	}
	if len(backgrounds) != 2 || eval[bool](c, `document.documentElement.scrollWidth > innerWidth`) {
		c.t.Errorf("%s has the backgrounds %v, or is wider than the window", name, backgrounds)
	}
}
