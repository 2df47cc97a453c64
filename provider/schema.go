package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// computedDocs describes the computed text attributes of a kind.
func computedDocs(kind model.Kind) map[string]string {
	return map[string]string{
		tfplan.AttrID:       fmt.Sprintf("The import ID, `%s`, with `/` and `%%` percent-encoded in all parts but the last.", kind.IDForm()),
		tfplan.AttrUID:      "Identifier that is new each time the object is created.",
		tfplan.AttrBrokerID: "Identifier of the broker that holds the object.",
	}
}

func (r *objectResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	s := r.kind.Schema()
	attributes, blocks := resourceAttributes(s)
	for name, doc := range computedDocs(r.kind) {
		attributes[name] = schema.StringAttribute{Computed: true, MarkdownDescription: doc}
	}
	if s.HasSecrets() {
		attributes[tfplan.AttrSecretChanges] = schema.Int64Attribute{Computed: true,
			MarkdownDescription: "How often the object's secrets have changed. The broker never returns a secret, so this is how a rotation shows as drift."}
	}
	resp.Schema = schema.Schema{MarkdownDescription: s.Doc, Attributes: attributes, Blocks: blocks}
}

// resourceAttributes uses blocks for what is nested, since Terraform ignores a misspelt key in a nested attribute.
func resourceAttributes(s *model.Schema) (map[string]schema.Attribute, map[string]schema.Block) {
	attributes, blocks := map[string]schema.Attribute{}, map[string]schema.Block{}
	for _, a := range s.Attributes {
		doc, optional, computed := a.Description(), !a.Required, a.Default != nil
		switch a.Type {
		case model.Text:
			text := schema.StringAttribute{Required: a.Required, Optional: optional, Computed: computed, MarkdownDescription: doc}
			if computed {
				text.Default = stringdefault.StaticString(a.Default.(string))
			}
			if a.Key {
				text.PlanModifiers = []planmodifier.String{stringplanmodifier.RequiresReplace()}
				text.MarkdownDescription += " Changing it replaces the resource."
			}
			attributes[a.Name] = text
		case model.Flag:
			attributes[a.Name] = schema.BoolAttribute{Optional: true, Computed: true, Default: booldefault.StaticBool(a.Default.(bool)), MarkdownDescription: doc}
		case model.Number:
			number := schema.Int64Attribute{Required: a.Required, Optional: optional, Computed: computed, MarkdownDescription: doc}
			if computed {
				number.Default = int64default.StaticInt64(int64(a.Default.(int)))
			}
			attributes[a.Name] = number
		case model.TextList:
			attributes[a.Name] = schema.ListAttribute{ElementType: types.StringType, Optional: true, MarkdownDescription: doc}
		case model.NumberList:
			attributes[a.Name] = schema.ListAttribute{ElementType: types.Int64Type, Optional: true, MarkdownDescription: doc}
		case model.TextMap:
			attributes[a.Name] = schema.MapAttribute{ElementType: types.StringType, Optional: true, MarkdownDescription: doc}
		case model.Secret:
			twin, version := a.Name+model.WriteOnlySuffix, a.Name+model.VersionSuffix
			attributes[a.Name] = schema.StringAttribute{Optional: true, Sensitive: true,
				MarkdownDescription: fmt.Sprintf("%s Terraform keeps it in state; use `%s` to avoid that.", doc, twin)}
			attributes[twin] = schema.StringAttribute{Optional: true, Sensitive: true, WriteOnly: true,
				MarkdownDescription: fmt.Sprintf("`%s`, kept out of plans and state. Needs `%s`.", a.Name, version)}
			attributes[version] = schema.Int64Attribute{Optional: true,
				MarkdownDescription: fmt.Sprintf("A number from 1 up. Change it to send a new `%s`.", twin)}
		case model.Blocks:
			nested, _ := resourceAttributes(a.Block)
			blocks[a.Name] = schema.ListNestedBlock{NestedObject: schema.NestedBlockObject{Attributes: nested}, MarkdownDescription: doc}
		}
	}
	return attributes, blocks
}

func (r *objectResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	attributes := map[string]identityschema.Attribute{}
	for _, a := range r.kind.Schema().Attributes {
		if a.Key {
			attributes[a.Name] = identityschema.StringAttribute{RequiredForImport: a.Required, OptionalForImport: !a.Required, Description: a.Doc}
		}
	}
	resp.IdentitySchema = identityschema.Schema{Attributes: attributes}
}
