package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// maxNodes keeps a diagram readable, and within what Mermaid renders.
const maxNodes = 40

// A diagram has the objects that a plan changes, and those next to them.
type diagram struct {
	nodes map[model.Key]model.Op // the op is empty for a neighbour
	edges []edge
	// omitted counts the changed objects that did not fit.
	omitted int
}

type edge struct {
	from, to model.Key
	dead     bool // to a dead message queue
}

// edgesOf returns the edges that an object's spec declares.
func edgesOf(o *model.Object) []edge {
	var edges []edge
	switch spec := o.Spec.(type) {
	case *model.Subscription:
		owner, _ := o.Parent()
		edges = append(edges, edge{from: o.Key, to: owner})
	case *model.Bridge:
		for _, r := range spec.Remotes {
			if r.Local() && r.Queue != "" {
				edges = append(edges, edge{from: model.NewKey(model.KindQueue, r.VPN, r.Queue), to: o.Key})
			}
		}
	default:
		for _, r := range model.References(spec) {
			if o.Kind == model.KindQueue {
				edges = append(edges, edge{o.Key, r.Target, true})
			} else {
				edges = append(edges, edge{from: r.Target, to: o.Key})
			}
		}
	}
	return edges
}

func (a *analysis) draw() diagram {
	d := diagram{nodes: map[model.Key]model.Op{}}
	changed := slices.SortedFunc(maps.Keys(a.ops), model.Key.Compare)
	d.omitted = max(0, len(changed)-maxNodes)
	changed = changed[:len(changed)-d.omitted]
	for _, key := range changed {
		d.nodes[key] = a.ops[key]
	}
	for _, o := range model.SortObjects(slices.Concat(a.Listing.Objects, a.after.Objects())) {
		for _, e := range edgesOf(o) {
			if d.nodes[e.from] == "" && d.nodes[e.to] == "" || slices.Contains(d.edges, e) {
				continue
			}
			if d.include(e.from, a.ops[e.from]) && d.include(e.to, a.ops[e.to]) {
				d.edges = append(d.edges, e)
			}
		}
	}
	return d
}

// include adds an unchanged neighbour if there is room, and reports whether the node is in the diagram.
func (d *diagram) include(key model.Key, op model.Op) bool {
	if _, has := d.nodes[key]; has {
		return true
	}
	if op != "" || len(d.nodes) >= 2*maxNodes {
		return false
	}
	d.nodes[key] = ""
	return true
}

var shapes = map[model.Kind]string{
	model.KindQueue: `[("%s")]`, model.KindSubscription: `(["%s"])`, model.KindBridge: `{{"%s"}}`, model.KindDeliveryPoint: `[["%s"]]`,
}

// mermaid writes the diagram as a Mermaid flowchart, with a subgraph for each VPN.
func (d diagram) mermaid() string {
	keys := slices.SortedFunc(maps.Keys(d.nodes), func(a, b model.Key) int {
		return cmp.Or(cmp.Compare(a.VPN(), b.VPN()), a.Compare(b))
	})
	var text strings.Builder
	text.WriteString("flowchart LR\n")
	for i, key := range keys {
		if i == 0 || key.VPN() != keys[i-1].VPN() {
			fmt.Fprintf(&text, "  subgraph v%d[\"%s\"]\n", i, mermaidText("VPN "+key.VPN()))
		}
		label := mermaidText(strings.TrimSpace(d.nodes[key].Sign() + " " + key.Kind.Noun() + " " + key.Name()))
		fmt.Fprintf(&text, "    n%d"+cmp.Or(shapes[key.Kind], `["%s"]`), i, label)
		if op := d.nodes[key]; op != "" {
			fmt.Fprintf(&text, ":::%s", op)
		}
		text.WriteString("\n")
		if i+1 == len(keys) || key.VPN() != keys[i+1].VPN() {
			text.WriteString("  end\n")
		}
	}
	for _, e := range d.edges {
		arrow := "-->"
		if e.dead {
			arrow = "-. dead .->"
		}
		fmt.Fprintf(&text, "  n%d %s n%d\n", slices.Index(keys, e.from), arrow, slices.Index(keys, e.to))
	}
	text.WriteString("  classDef create stroke:#1a7f37,stroke-width:3px\n  classDef update stroke:#bf8700,stroke-width:3px\n" +
		"  classDef replace stroke:#8250df,stroke-width:3px\n  classDef delete stroke:#cf222e,stroke-width:3px,stroke-dasharray:4\n")
	return text.String()
}

// mermaidText writes all but letters, digits and spaces as entity codes, which mean nothing to Mermaid, HTML or Markdown.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ' {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	// Mermaid takes any line with "direction LR" in it for a statement, even inside quotes.
	return strings.ReplaceAll(out.String(), "direction ", "direction#32;")
}
