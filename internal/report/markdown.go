package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

const (
	// maxMarkdownBytes is under GitHub's limit for a comment, which is 65,536 characters.
	maxMarkdownBytes = 60000
	maxItems         = 64
	maxNames         = 10
)

// Markdown returns the document as a comment for a pull request, with its lists cut short if need be to fit.
func (d *Document) Markdown() string {
	for items := maxItems; ; items /= 2 {
		if text := d.markdown(items); len(text) <= maxMarkdownBytes || items == 0 {
			return text
		}
	}
}

func (d *Document) markdown(items int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "### Pontoon: %s\n", prose(d.Title))
	for _, s := range d.Sections {
		fmt.Fprintf(&out, "\n#### %s\n\n", prose(s.Heading))
		for _, item := range s.Items[:min(items, len(s.Items))] {
			fmt.Fprintf(&out, "- %s\n", join(code(item.Subject), ": ", prose(item.Text)))
			for _, line := range item.Lines {
				fmt.Fprintf(&out, "  - %s\n", join(prose(line.Text), " ", codeList(line.Names)))
			}
			if item.HCL != "" {
				fmt.Fprintf(&out, "\n%s\n", tfplan.Indent(fenced("hcl", item.HCL+"\n"), "  "))
			}
		}
		if more := len(s.Items) - items; more > 0 {
			fmt.Fprintf(&out, "- and %d more, which the text and JSON forms list\n", more)
		}
		if s.Mermaid != "" && items > 1 {
			fmt.Fprintf(&out, "\n%s%s", fenced("mermaid", s.Mermaid), captionLine(s.Caption))
		}
	}
	return out.String()
}

func captionLine(caption string) string {
	if caption == "" {
		return ""
	}
	return "\n" + prose(caption) + "\n"
}

// delimiter returns the shortest run of backticks, of at least this length, that text does not have.
func delimiter(text string, length int) string {
	for strings.Contains(text, strings.Repeat("`", length)) {
		length++
	}
	return strings.Repeat("`", length)
}

func fenced(language, lines string) string {
	fence := delimiter(lines, 3)
	return fence + language + "\n" + lines + fence + "\n"
}

// code returns a code span, the one place in GitHub's Markdown where nothing becomes markup, a link or a mention.
func code(text string) string {
	if text == "" {
		return ""
	}
	ticks := delimiter(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func codeList(names []string) string {
	var spans []string
	for _, name := range names[:min(len(names), maxNames)] {
		spans = append(spans, code(name))
	}
	if more := len(names) - maxNames; more > 0 {
		spans = append(spans, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(spans, ", ")
}

var (
	// A word runs to the next space that is not inside quotes or backticks.
	word      = regexp.MustCompile("(?:\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|\\S)+")
	plainWord = regexp.MustCompile(`^[\pL\pN→]+(?:['-]\pL+)*$`)
)

// prose keeps the plain words of a sentence as they are, and makes a code span of every other, names in quotes included.
func prose(text string) string {
	return word.ReplaceAllStringFunc(text, func(w string) string {
		core := strings.TrimRight(w, ".,:;)")
		closing := w[len(core):]
		opening := core[:len(core)-len(strings.TrimLeft(core, "("))]
		core = core[len(opening):]
		if !plainWord.MatchString(core) {
			if inner, ok := strings.CutPrefix(core, "`"); ok && len(inner) > 1 && strings.Index(inner, "`") == len(inner)-1 {
				core = inner[:len(inner)-1]
			}
			core = code(core)
		}
		return opening + core + closing
	})
}
