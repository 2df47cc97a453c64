package provider

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

const (
	summaryInvalid = "Invalid attribute value"

	adviceOtherBroker = "Check the provider's url. If the old broker is lost and this one takes its place, set " +
		"PONTOON_NEW_BROKER=1 to create everything again"
)

// explain returns a fault's summary, and what the user can do about it.
func explain(f model.Fault) (summary, advice string) {
	switch f.Code {
	case model.CodeExists:
		return "Object already exists", "It was made outside this state, or deleted and made again by hand. " + importAdvice(f.Key())
	case model.CodeHoldsMessages:
		return "Messages would be lost", "Let its consumers drain it first. To discard the messages instead, apply " +
			"force_destroy = true to the queue beforehand, or set PONTOON_ALLOW_DATA_LOSS=1 for this run. If only the " +
			"resource's address has changed, add a moved block."
	case model.CodeNotEmpty:
		return "Object is not empty", "Nothing is deleted along with it. To replace it, also give -replace for each " +
			"resource in it. To destroy it, first remove what it contains, including anything made outside this state."
	case model.CodeModified, model.CodeReplaced, model.CodeNotFound:
		return "Object has changed since the plan", "Nothing was overwritten. Plan again to see the difference."
	case model.CodeOtherBroker:
		return "Another broker", adviceOtherBroker + "."
	case model.CodeMissing:
		return "Object does not exist", "If this configuration creates it, refer to its resource, as in " +
			"pontoon_queue.example.name, so that Terraform creates it first."
	default:
		return summaryInvalid, ""
	}
}

func importAdvice(key model.Key) string {
	block := tfplan.ImportBlock(tfplan.ResourceType(key.Kind)+".NAME", key.ID)
	// Terraform wraps every line that does not begin with a space.
	return "To manage it here, import it:\n\n  " + strings.ReplaceAll(block, "\n", "\n  ")
}

func addFaults(diags *diag.Diagnostics, faults model.Faults) {
	for _, f := range faults {
		summary, advice := explain(f)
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
