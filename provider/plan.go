package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

func (r *objectResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	in, faults := r.validInstance(req.Config)
	addFaults(&resp.Diagnostics, faults)
	if subscription, ok := in.Spec.(*model.Subscription); ok {
		if level, found := subscription.Filter().FalseWildcard(); found {
			resp.Diagnostics.AddAttributeWarning(path.Root("topic"), "Not a wildcard", fmt.Sprintf(
				`The level %q has characters that match only themselves. The wildcards are "*" at the end of a level, and ">" as the whole last level.`, level))
		}
	}
}

// validInstance reads a configuration, with the model's faults and the one that only a configuration can have.
func (r *objectResource) validInstance(config tfsdk.Config) (*tfplan.Instance, model.Faults) {
	in, faults := r.instance(config.Raw)
	for _, slot := range model.SecretSlots(in.Spec) {
		twin := slot.Path + model.WriteOnlySuffix
		if *slot.Version != 0 && in.WriteOnly[slot.Path] == "" && !slices.Contains(in.Unknown, twin) {
			faults = append(faults, model.Fault{Attribute: slot.Path + model.VersionSuffix, Detail: "needs " + twin})
		}
	}
	return in, faults
}

// ModifyPlan makes the computed attributes known where they can be, and runs the message guard.
func (r *objectResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.Equal(req.State.Raw) {
		return
	}
	before, _ := r.instance(req.State.Raw)
	after, _ := r.instance(req.Plan.Raw)
	diags := &resp.Diagnostics
	set := func(name string, value any) { diags.Append(resp.Plan.SetAttribute(ctx, path.Root(name), value)...) }

	switch {
	case after == nil:
		r.guard(ctx, before.Spec.Key(), before.UID, diags)
	case before == nil:
		if after.KeyKnown() {
			set(tfplan.AttrID, after.Spec.Key().ID)
		}
		now, err := r.read(ctx)
		if errors.Is(err, errUnknownBroker) {
			return
		} else if err != nil {
			addError(diags, "plan", r.kind, err)
			return
		}
		set(tfplan.AttrBrokerID, now.BrokerID)
		// Terraform does not tell a provider about -replace or a taint: both look like a create of what exists.
		if after.KeyKnown() && now.Get(after.Spec.Key()) != nil {
			r.guard(ctx, after.Spec.Key(), "", diags)
		}
	case !after.KeyKnown() || after.Spec.Key() != before.Spec.Key():
		// Terraform goes on to plan the new object as a create.
		r.guard(ctx, before.Spec.Key(), before.UID, diags)
		if r.kind == model.KindSubscription && r.transaction == nil {
			diags.AddWarning("Replacing a subscription leaves a gap", fmt.Sprintf(
				"Unless create_before_destroy is set, Terraform deletes the subscription to %q before it creates the new "+
					"one, and a message published in between matches neither. `pontoon apply` does both in one transaction.",
				before.Spec.Key().Name()))
		}
	default:
		set(tfplan.AttrID, before.ID)
		set(tfplan.AttrUID, before.UID)
		set(tfplan.AttrBrokerID, before.BrokerID)
		if before.SecretChanges != nil && len(after.Unknown)+len(tfplan.ChangedSecrets(before, after)) == 0 {
			set(tfplan.AttrSecretChanges, *before.SecretChanges)
		}
	}
}

// guard refuses a plan that would destroy messages. The broker checks again when the change is committed. An empty uid
// stands for whichever object has the key. In a transaction the changeset's dry run does this instead, since Terraform
// plans each resource again after the commit.
func (r *objectResource) guard(ctx context.Context, key model.Key, uid string, diags *diag.Diagnostics) {
	if !key.Kind.HoldsMessages() || r.allowDataLoss || r.transaction != nil {
		return
	}
	report, err := r.report(ctx, key)
	if err != nil {
		addError(diags, "count the messages in", r.kind, err)
		return
	}
	if report == nil || uid != "" && uid != report.UID {
		return
	}
	f, refused := model.Guard(report.Spec, model.HeldMessages(report.Status))
	if !refused {
		return
	}
	if uid != "" {
		addFaults(diags, model.Faults{f})
		return
	}
	summary, advice := tfplan.Explain(f, false)
	diags.AddError(summary, fmt.Sprintf("%s already exists and holds %s.\n\nIf this plan replaces it, they would be destroyed. %s\n\n"+
		"If it is not in the state, it was made outside Terraform, or deleted and made again by hand. %s",
		capitalise(key.Label()), model.Count(f.Messages, "message"), advice, tfplan.ImportAdvice(f)))
}
