package tfplan

import (
	"cmp"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Texts that the provider also uses outside a fault.
const (
	SummaryInvalid    = "Invalid attribute value"
	AdviceOtherBroker = "Check the provider's url. If the old broker is lost and this one takes its place, set " +
		"PONTOON_NEW_BROKER=1 to create everything again"
)

// Explain returns a fault's summary and what a Terraform user can do about it, which depends on whether the whole plan
// is applied in one transaction.
func Explain(f model.Fault, whole bool) (summary, advice string) {
	choose := func(single, inTransaction string) string {
		if whole {
			return inTransaction
		}
		return single
	}
	switch f.Code {
	case model.CodeExists:
		return "Object already exists", choose("If this plan replaces it under create_before_destroy, which cannot work for one "+
			"name, use `pontoon apply`. Otherwise it", "It") + " was made outside this state, or deleted and made again by hand. " + ImportAdvice(f)
	case model.CodePortTaken:
		return "Port is taken", ""
	case model.CodeHoldsMessages:
		if f.Kind == model.KindVPN {
			return "Messages would be lost", "`pontoon session list` shows the sessions. Let their clients drain them, delete them, or " +
				choose("set PONTOON_ALLOW_DATA_LOSS=1 for this run.", "pass --allow-data-loss.")
		}
		return "Messages would be lost", "Let its consumers drain it first. To discard the messages instead, apply " +
			"force_destroy = true to the queue beforehand, or " +
			choose("set PONTOON_ALLOW_DATA_LOSS=1 for this run. If only the resource's address has changed, add a moved block.",
				"pass --allow-data-loss.")
	case model.CodeNotEmpty:
		return "Object is not empty", "Nothing is deleted along with it. " +
			choose("To replace it, use `pontoon apply -- -replace=ADDRESS`, which keeps what it contains, or also give "+
				"-replace for each resource in it. ", "") +
			"To destroy it, also remove what it contains, including anything made outside this state."
	case model.CodeModified, model.CodeReplaced, model.CodeNotFound:
		return "Object has changed since the plan", "Nothing was overwritten. Plan again to see the difference."
	case model.CodeOtherBroker:
		return "Another broker", AdviceOtherBroker + "."
	case model.CodeMissing:
		return "Object does not exist", choose("If this configuration creates it, refer to its resource, as in "+
			"pontoon_queue.example.name, so that Terraform creates it first.", "")
	case CodeUnknown:
		return "Unknown value", "A value that is not in the plan cannot be in its transaction. First apply what it " +
			"depends on, with `pontoon apply -- -target=ADDRESS`."
	default:
		return SummaryInvalid, ""
	}
}

// ImportAdvice shows how to import the object of a fault. The block is indented, which keeps Terraform from wrapping it.
func ImportAdvice(f model.Fault) string {
	block := ImportBlock(cmp.Or(f.Address, ResourceType(f.Kind)+".NAME"), f.ID)
	return "To manage it here, import it:\n\n" + Indent(block, "  ")
}

// Indent puts a prefix before each line of text that is not empty.
func Indent(text, prefix string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			out.WriteString(prefix)
		}
		out.WriteString(line)
	}
	return out.String()
}
