package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// objectResource is the lifecycle that every resource shares.
type objectResource struct{ base }

var (
	_ resource.ResourceWithConfigure      = (*objectResource)(nil)
	_ resource.ResourceWithValidateConfig = (*objectResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*objectResource)(nil)
	_ resource.ResourceWithImportState    = (*objectResource)(nil)
	_ resource.ResourceWithIdentity       = (*objectResource)(nil)
)

func (r *objectResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = tfplan.ResourceType(r.kind)
}

func (r *objectResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.session, _ = req.ProviderData.(*session)
}

func (r *objectResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.write(ctx, nil, req.Config, req.Plan, &resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *objectResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	before, _ := r.instance(req.State.Raw)
	r.write(ctx, before, req.Config, req.Plan, &resp.State, resp.Identity, &resp.Diagnostics)
}

// write creates or updates an object from its plan, which unlike its configuration honours ignore_changes. Only the
// write-only secrets come from the configuration.
func (r *objectResource) write(ctx context.Context, before *tfplan.Instance, config tfsdk.Config, plan tfsdk.Plan,
	state *tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics,
) {
	configured, faults := r.validInstance(config)
	if addFaults(diags, faults); diags.HasError() {
		return
	}
	planned, _ := r.instance(plan.Raw)
	planned.WriteOnly = configured.WriteOnly
	change := tfplan.Write(before, planned)
	receipt, err := r.commit(ctx, planned.BrokerID, change)
	if err != nil {
		addError(diags, string(change.Op), r.kind, err)
		return
	}
	outcome := receipt.Changes[0]
	planned.Computed = tfplan.Computed{ID: outcome.ID, UID: outcome.UID, BrokerID: receipt.BrokerID, SecretChanges: &outcome.SecretChanges}
	fill(&state.Raw, planned.Values(), diags)
	identify(identity, planned.Spec, diags)
}

func (r *objectResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	prior, _ := r.instance(req.State.Raw)
	o, err := r.find(ctx, model.Key{Kind: r.kind, ID: prior.ID}, prior.Computed)
	switch {
	case err != nil:
		addError(&resp.Diagnostics, "read", r.kind, err)
	case o == nil:
		identify(resp.Identity, prior.Spec, &resp.Diagnostics)
		resp.State.RemoveResource(ctx)
	default:
		fill(&resp.State.Raw, tfplan.Refreshed(prior, o, r.snapshot.BrokerID).Values(), &resp.Diagnostics)
		identify(resp.Identity, o.Spec, &resp.Diagnostics)
	}
}

func (r *objectResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	before, _ := r.instance(req.State.Raw)
	_, err := r.commit(ctx, before.BrokerID, tfplan.Delete(before))
	// An object with another uid is not this one: deleting it would destroy, say, the successor of a deposed queue.
	faults := client.Faults(err) // a transaction's refusal has none: it is about the whole plan
	gone := faults.Has(model.CodeNotFound, model.CodeReplaced) || r.newBroker && faults.Has(model.CodeOtherBroker)
	if err != nil && !gone {
		addError(&resp.Diagnostics, "delete", r.kind, err)
	}
	if r.kind == model.KindQueue && faults.Has(model.CodeHoldsMessages) {
		resp.Diagnostics.AddWarning("The queue may have lost its subscriptions", "Terraform destroys a queue's subscriptions "+
			"before the queue, so new messages may no longer reach it. Apply the previous configuration to restore them. "+
			"`pontoon apply` refuses such a plan before it changes anything.")
	}
}

// ImportState sets only the ID. The read that follows fills in the rest.
func (r *objectResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	id := req.ID
	if id == "" && req.Identity != nil {
		if identity, _ := r.instance(req.Identity.Raw); identity != nil {
			id = identity.Spec.Key().ID
		}
	}
	key, err := model.ParseKey(r.kind, id)
	if err != nil {
		addError(&resp.Diagnostics, "import", r.kind, err)
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(tfplan.AttrID), key.ID)...)
}
