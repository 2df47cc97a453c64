package report

import (
	"bytes"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	htmlrenderer "github.com/yuin/goldmark/renderer/html"
)

func TestNamesStayTextInMarkdown(t *testing.T) {
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(htmlrenderer.WithUnsafe()))
	tags, spans := regexp.MustCompile(`</?(\w+)`), regexp.MustCompile(`(?s)<code.*?</code>`)
	for _, name := range []string{
		"`", "a `` b ` c", "```", "<img src=x>", "[x](http://example.com)", "**b** _i_ ~~s~~", "@someone #1 :smile:", `" <b> "`, `\`,
		"www.example.com", "&amp;", "a | b", "$x$", "` <i> `", "# h", "1. x",
	} {
		d := &Document{Title: "A title."}
		d.Add(fmt.Sprintf("On broker %q", name), Item{
			Subject: name, Text: fmt.Sprintf("queue %q is gone (%q).", name, name),
			Lines: []Line{{Text: "reaches", Names: []string{name, name}}}, HCL: "moved {\n" + name + "\n}",
		})
		var out bytes.Buffer
		if err := markdown.Convert([]byte(d.Markdown()), &out); err != nil {
			t.Fatal(err)
		}
		for _, tag := range tags.FindAllStringSubmatch(out.String(), -1) {
			if !slices.Contains(strings.Fields("h3 h4 ul li p code pre"), tag[1]) {
				t.Errorf("%q made a <%s>:\n%s", name, tag[1], &out)
			}
		}
		outside := strings.Join(strings.Fields(regexp.MustCompile(`<.*?>`).ReplaceAllString(spans.ReplaceAllString(out.String(), "X"), " ")), " ")
		if outside != "Pontoon: A title. On broker X X: queue X is gone (X). reaches X, X X" || !strings.Contains(html.UnescapeString(out.String()), "<code>"+name+"</code>") {
			t.Errorf("%q left %q outside code:\n%s", name, outside, &out)
		}
	}
}

func TestALongReportFitsInAComment(t *testing.T) {
	d := &Document{Title: "Long."}
	for range 8 {
		d.Add("Heading", slices.Repeat([]Item{{Subject: strings.Repeat("x", 250), Text: "is long"}}, 1000)...)
	}
	if text := d.Markdown(); len(text) > maxMarkdownBytes || strings.Count(text, "and 984 more") != 8 {
		t.Errorf("%d bytes, ending %q", len(text), text[len(text)-80:])
	}
}
