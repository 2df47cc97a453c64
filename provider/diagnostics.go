package provider

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

func addFaults(diags *diag.Diagnostics, faults model.Faults) {
	for _, f := range faults {
		summary, advice := tfplan.Explain(f, false)
		detail := f.Error() + "."
		if f.ID != "" {
			detail = capitalise(detail)
		}
		detail = strings.TrimSpace(detail + "\n\n" + advice)
		if f.Attribute == "" {
			diags.AddError(summary, detail)
		} else {
			diags.AddAttributeError(attributePath(f.Attribute), summary, detail)
		}
	}
}

// addError reports a refusal by its faults, and any other error as the failure of an action on an object.
func addError(diags *diag.Diagnostics, action string, kind model.Kind, err error) {
	if refusal, ok := errors.AsType[*transaction.Refusal](err); ok {
		diags.AddError("The broker refuses the plan", capitalise(refusal.Error()))
		return
	}
	if faults := client.Faults(err); len(faults) > 0 {
		addFaults(diags, faults)
		return
	}
	detail := err.Error() + "."
	if !strings.HasPrefix(detail, "http") {
		detail = capitalise(detail)
	}
	diags.AddError(fmt.Sprintf("Cannot %s the %s", action, kind.Noun()), detail)
}

func capitalise(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}
