package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

var _ list.ListResourceWithConfigure = (*objectResource)(nil)

func (r *objectResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Finds each " + r.kind.Noun() + " on the broker, for `terraform query`.",
		Attributes: map[string]schema.Attribute{
			"vpn": schema.StringAttribute{Optional: true, MarkdownDescription: "Name of the one VPN to look at. Unset, all."},
		},
	}
}

func (r *objectResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var config struct {
		VPN types.String `tfsdk:"vpn"`
	}
	var diags diag.Diagnostics
	if !req.Config.Raw.IsNull() {
		diags = req.Config.Get(ctx, &config)
	}
	now, err := r.read(ctx)
	if err != nil {
		addError(&diags, "list", r.kind, err)
	}
	if diags.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	stream.Results = func(push func(list.ListResult) bool) {
		for _, o := range now.Listing.Objects {
			if o.Kind != r.kind || !config.VPN.IsNull() && o.VPN() != config.VPN.ValueString() {
				continue
			}
			result := req.NewListResult(ctx)
			result.DisplayName = o.ID
			identify(result.Identity, o.Spec, &result.Diagnostics)
			if req.IncludeResource {
				fill(&result.Resource.Raw, tfplan.Refreshed(nil, o, now.BrokerID).Values(), &result.Diagnostics)
			}
			if !push(result) {
				return
			}
		}
	}
}
