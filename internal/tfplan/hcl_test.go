package tfplan

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestQuotedTextReadsBackTheSame(t *testing.T) {
	texts := []string{""}
	for i := 0; len(texts[i]) < 5; i++ {
		for _, c := range `$%{}"\a` {
			texts = append(texts, texts[i]+string(c))
		}
	}
	for _, text := range append(texts, "é\t\u00a0\u2028日本😀") {
		expression, diags := hclsyntax.ParseExpression([]byte(Quote(text)), "", hcl.InitialPos)
		if diags.HasErrors() {
			t.Fatalf("%s: %v", Quote(text), diags)
		}
		if value, diags := expression.Value(nil); diags.HasErrors() || value.AsString() != text {
			t.Fatalf("%s was written as %s and read as %#v: %v", text, Quote(text), value, diags)
		}
	}
}
