package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/route"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// routeDataSource says where a message would go.
type routeDataSource struct{ *session }

var (
	_ datasource.DataSourceWithConfigure      = (*routeDataSource)(nil)
	_ datasource.DataSourceWithValidateConfig = (*routeDataSource)(nil)
)

type routeValues struct {
	VPN            types.String `tfsdk:"vpn"`
	Topic          types.String `tfsdk:"topic"`
	Queues         []string     `tfsdk:"queues"`
	Bridges        []string     `tfsdk:"bridges"`
	DeliveryPoints []string     `tfsdk:"rest_delivery_points"`
}

func (d *routeDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_route"
}

func (d *routeDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.session, _ = req.ProviderData.(*session)
}

func (d *routeDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	reached := func(kind model.Kind) schema.Attribute {
		return schema.ListAttribute{ElementType: types.StringType, Computed: true,
			MarkdownDescription: fmt.Sprintf("The `id` of each %s that it reaches, sorted.", kind.Noun())}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Says where a guaranteed message on a topic would go, across the broker's bridges. It reads the broker's " +
			"configuration as it is at that moment, so give it a `depends_on` for what this plan changes.",
		Attributes: map[string]schema.Attribute{
			"vpn":                  schema.StringAttribute{Required: true, MarkdownDescription: "Name of the VPN that it is published to."},
			"topic":                schema.StringAttribute{Required: true, MarkdownDescription: "Its topic, in which wildcards are ordinary text."},
			"queues":               reached(model.KindQueue),
			"bridges":              reached(model.KindBridge),
			"rest_delivery_points": reached(model.KindDeliveryPoint),
		},
	}
}

func (d *routeDataSource) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	var name types.String
	if resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("topic"), &name)...); name.IsNull() || name.IsUnknown() {
		return
	}
	if err := topic.Check(name.ValueString()); err != nil {
		resp.Diagnostics.AddAttributeError(path.Root("topic"), tfplan.SummaryInvalid, fmt.Sprintf("topic %v.", err))
	}
}

func (d *routeDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var values routeValues
	if resp.Diagnostics.Append(req.Config.Get(ctx, &values)...); resp.Diagnostics.HasError() {
		return
	}
	found, err := d.route(ctx, values.VPN.ValueString(), values.Topic.ValueString())
	if err != nil {
		addError(&resp.Diagnostics, "read", "route", err)
		return
	}
	ids := func(kind model.Kind) []string {
		ids := []string{}
		for _, key := range found.Reached(kind) {
			ids = append(ids, key.ID)
		}
		return ids
	}
	values.Queues, values.Bridges, values.DeliveryPoints = ids(model.KindQueue), ids(model.KindBridge), ids(model.KindDeliveryPoint)
	resp.Diagnostics.Append(resp.State.Set(ctx, values)...)
}

// route reads the configuration anew, since the session's snapshot would be from before the changes of this apply.
func (s *session) route(ctx context.Context, vpn, name string) (route.Route, error) {
	if s.err != nil {
		return nil, s.err
	}
	listing, err := s.client.Config(ctx)
	if err != nil {
		return nil, err
	}
	return route.Find(listing, vpn, name)
}
