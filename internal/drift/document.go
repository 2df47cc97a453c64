package drift

import (
	"cmp"
	"fmt"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/report"
)

// Document lays the report out for reading.
func (r *Report) Document() *report.Document {
	d := &report.Document{Title: fmt.Sprintf("No drift in %s.", model.Count(r.Resources, "resource"))}
	if len(r.Drift) > 0 {
		d.Title = fmt.Sprintf("Drift, with %s.", model.Count(len(r.Drift), "difference"))
	}
	items := map[What][]report.Item{}
	for _, f := range r.Drift {
		who := "before the broker's history begins"
		if f.By != nil {
			who = f.By.Phrase()
		}
		items[f.What] = append(items[f.What], report.Item{Subject: cmp.Or(f.Address, f.ID), Text: f.describe() + " " + who})
	}
	d.Add("Attributes changed", items[Changed]...)
	d.Add("Secrets rotated", items[Rotated]...)
	d.Add("Objects deleted", items[Deleted]...)
	d.Add("Objects deleted and made again, which need an import", items[Recreated]...)
	d.Add("Objects added by hand, which no plan shows", items[Added]...)
	d.Add("Objects that an interrupted apply left out of the state", items[Unrecorded]...)
	return d
}

func (f *Finding) describe() string {
	switch f.What {
	case Changed:
		if f.Sensitive {
			return f.Attribute + ", which is sensitive, was changed"
		}
		state, broker := model.Difference{Before: f.State, After: f.Broker}.Values()
		return fmt.Sprintf("%s was changed from %s to %s", f.Attribute, state, broker)
	case Rotated:
		return f.Attribute + " was changed"
	case Deleted:
		return f.Label() + " was deleted"
	case Recreated:
		return f.Label() + " was made again"
	default:
		return f.Label() + " was created"
	}
}
