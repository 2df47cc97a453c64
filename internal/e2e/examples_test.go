package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
)

func examples(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob("../../examples/" + pattern)
	if len(paths) == 0 {
		t.Fatalf("no example matches %s", pattern)
	}
	var all strings.Builder
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(data)
	}
	return all.String()
}

func TestTheReferenceExamplesWorkTogether(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	resources := examples(t, "resources/*/resource.tf")
	f := terraformtest.New(t, b, resources).With("TF_VAR_checkout_password=a", "TF_VAR_bridge_password=b")
	f.WriteFile("versions.tf", examples(t, "provider/provider.tf"))
	f.Apply().Has(t, "9 added")
	f.Write(resources + examples(t, "data-sources/*/data-source.tf"))
	f.Apply().Has(t, "queue_status")

	f.Run(0, "state", "rm", "pontoon_vpn.shop", "pontoon_client_profile.checkout", "pontoon_client_username.checkout",
		"pontoon_queue.orders", "pontoon_subscription.created", "pontoon_bridge.from_partner", "pontoon_rest_delivery_point.fulfilment")
	f.Write(resources + examples(t, "resources/*/import-by-string-id.tf"))
	f.Apply().Has(t, "7 imported, 0 added")
}
