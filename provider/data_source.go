package provider

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// objectDataSource reads one object, without its secrets and with its live status.
type objectDataSource struct{ base }

var (
	_ datasource.DataSourceWithConfigure      = (*objectDataSource)(nil)
	_ datasource.DataSourceWithValidateConfig = (*objectDataSource)(nil)
)

func (d *objectDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = tfplan.ResourceType(d.kind)
}

func (d *objectDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.session, _ = req.ProviderData.(*session)
}

func (d *objectDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := dataAttributes(d.kind.Schema())
	for name, doc := range computedDocs(d.kind) {
		attributes[name] = schema.StringAttribute{Computed: true, MarkdownDescription: doc}
	}
	attributes["status"] = schema.SingleNestedAttribute{Computed: true, MarkdownDescription: "Its state at the time of reading.",
		Attributes: structAttributes(reflect.TypeOf(d.kind.NewStatus()).Elem())}
	resp.Schema = schema.Schema{MarkdownDescription: "Reads a " + d.kind.Noun() + " and its live status.", Attributes: attributes}
}

func dataAttributes(s *model.Schema) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for _, a := range s.Attributes {
		switch a.Type {
		case model.Text:
			attributes[a.Name] = schema.StringAttribute{Required: a.Key && a.Required, Optional: a.Key && !a.Required, Computed: !a.Key, MarkdownDescription: a.Doc}
		case model.Flag:
			attributes[a.Name] = schema.BoolAttribute{Computed: true, MarkdownDescription: a.Doc}
		case model.Number:
			attributes[a.Name] = schema.Int64Attribute{Computed: true, MarkdownDescription: a.Doc}
		case model.TextList:
			attributes[a.Name] = schema.ListAttribute{ElementType: types.StringType, Computed: true, MarkdownDescription: a.Doc}
		case model.NumberList:
			attributes[a.Name] = schema.ListAttribute{ElementType: types.Int64Type, Computed: true, MarkdownDescription: a.Doc}
		case model.TextMap:
			attributes[a.Name] = schema.MapAttribute{ElementType: types.StringType, Computed: true, MarkdownDescription: a.Doc}
		case model.Blocks:
			attributes[a.Name] = schema.ListNestedAttribute{Computed: true, MarkdownDescription: a.Doc,
				NestedObject: schema.NestedAttributeObject{Attributes: dataAttributes(a.Block)}}
		case model.Secret:
		}
	}
	return attributes
}

// structAttributes describes a struct of the model by its json and doc tags.
func structAttributes(t reflect.Type) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch doc := field.Tag.Get("doc"); field.Type.Kind() {
		case reflect.Int, reflect.Int64:
			attributes[name] = schema.Int64Attribute{Computed: true, MarkdownDescription: doc}
		case reflect.Bool:
			attributes[name] = schema.BoolAttribute{Computed: true, MarkdownDescription: doc}
		case reflect.Float64:
			attributes[name] = schema.Float64Attribute{Computed: true, MarkdownDescription: doc}
		case reflect.Map:
			attributes[name] = schema.MapAttribute{ElementType: types.Int64Type, Computed: true, MarkdownDescription: doc}
		case reflect.Slice:
			if field.Type.Elem().Kind() == reflect.String {
				attributes[name] = schema.ListAttribute{ElementType: types.StringType, Computed: true, MarkdownDescription: doc}
			} else {
				attributes[name] = schema.ListNestedAttribute{Computed: true, MarkdownDescription: doc,
					NestedObject: schema.NestedAttributeObject{Attributes: structAttributes(field.Type.Elem())}}
			}
		default: // texts and times
			attributes[name] = schema.StringAttribute{Computed: true, MarkdownDescription: doc}
		}
	}
	return attributes
}

func (d *objectDataSource) ValidateConfig(_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	_, faults := d.instance(req.Config.Raw)
	addFaults(&resp.Diagnostics, slices.DeleteFunc(faults, func(f model.Fault) bool {
		return !slices.ContainsFunc(d.kind.Schema().Attributes, func(a model.Attribute) bool { return a.Key && a.Name == f.Attribute })
	}))
}

func (d *objectDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, _ := d.instance(req.Config.Raw)
	key := config.Spec.Key()
	report, err := d.report(ctx, key)
	if err == nil && report == nil {
		err = fmt.Errorf("%s does not exist", key.Label())
	}
	if err != nil {
		addError(&resp.Diagnostics, "read", d.kind, err)
		return
	}
	fill(&resp.State.Raw, tfplan.Merge(model.EncodeSpec(report.Spec, nil), struct {
		tfplan.Computed
		Status model.Status `json:"status"`
	}{tfplan.Computed{ID: report.ID, UID: report.UID, BrokerID: report.BrokerID}, report.Status}), &resp.Diagnostics)
}
