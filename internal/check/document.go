package check

import (
	"fmt"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/report"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/route"
)

// Document lays the report out for reading.
func (r *Report) Document() *report.Document {
	var changes int
	for _, b := range r.Brokers {
		changes += len(b.Changes)
	}
	d := &report.Document{Title: fmt.Sprintf("The plan would apply, with %s.", model.Count(changes, "change"))}
	switch {
	case !r.WouldApply:
		d.Title = fmt.Sprintf("The plan would be refused, with %s.", model.Count(len(r.Refusals), "fault"))
	case changes == 0:
		d.Title = "The plan changes nothing on any broker."
	}
	d.Add("Refusals", findingItems(r.Refusals)...)
	var notes []report.Item
	for _, note := range r.Notes {
		notes = append(notes, report.Item{Text: note})
	}
	d.Add("Notes", notes...)
	for _, b := range r.Brokers {
		if len(b.Changes) > 0 {
			b.addTo(d, len(r.Brokers) > 1)
		}
	}
	return d
}

func (b *BrokerReport) addTo(d *report.Document, several bool) {
	var on string
	if several {
		on = fmt.Sprintf(" on broker %q", b.Name)
	}
	d.Add("Messages that would be destroyed"+on, findingItems(b.Destroyed)...)
	d.Add("Topics that would reach nothing"+on, b.shiftItems(route.Lost)...)
	d.Add("Warnings"+on, findingItems(b.Warnings)...)
	d.Add("Topics that would be routed elsewhere"+on, b.shiftItems(route.Changed)...)
	d.Add("Topics that would newly reach something"+on, b.shiftItems(route.New)...)

	var changes []report.Item
	for _, c := range b.Changes {
		item := report.Item{Subject: c.name(), Text: fmt.Sprintf("%s %s", c.Op, c.key().Label())}
		if len(c.Attributes) > 0 {
			item.Text += ": " + strings.Join(c.Attributes, ", ")
		}
		changes = append(changes, item)
	}
	d.Add("Changes"+on, changes...)
	section := &d.Sections[len(d.Sections)-1]
	section.Mermaid = b.diagram.mermaid()
	if b.diagram.omitted > 0 {
		section.Caption = fmt.Sprintf("The diagram leaves out %s.", model.Count(b.diagram.omitted, "changed object"))
	}
}

func findingItems(findings []Finding) []report.Item {
	var items []report.Item
	for _, f := range findings {
		item := report.Item{Subject: f.name(), Text: f.Detail}
		// Advice is a paragraph, and may end in a block of HCL.
		advice, hcl, _ := strings.Cut(f.Advice, "\n\n")
		if advice != "" {
			item.Lines = []report.Line{{Text: advice}}
		}
		item.HCL = strings.ReplaceAll(strings.TrimPrefix(hcl, "  "), "\n  ", "\n")
		items = append(items, item)
	}
	return items
}

func (b *BrokerReport) shiftItems(effect route.Effect) []report.Item {
	var items []report.Item
	for _, s := range b.Routing {
		if s.Effect != effect {
			continue
		}
		item := report.Item{Subject: s.Topic, Text: fmt.Sprintf("published in VPN %q", s.VPN)}
		for _, line := range []report.Line{
			{Text: "except", Names: s.Except}, {Text: "no longer reaches", Names: names(s.Stops)}, {Text: "newly reaches", Names: names(s.Starts)},
		} {
			if len(line.Names) > 0 {
				item.Lines = append(item.Lines, line)
			}
		}
		items = append(items, item)
	}
	return items
}

func names(objects []Object) []string {
	var names []string
	for _, o := range objects {
		names = append(names, o.name())
	}
	return names
}
