package e2e

import (
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
)

func TestQuickstart(t *testing.T) {
	t.Parallel()
	b, hook := brokertest.Start(t), brokertest.NewWebhook(t)
	f := terraformtest.Copy(t, b, "../../examples/quickstart", ".").With("TF_VAR_webhook_url=" + hook.URL)
	f.Apply()
	b.Publish("shop@store:shop-secret", "/TOPIC/orders/eu/created", `{"id":1}`)
	if got := hook.Await(1)[0]; got.Target != "/orders" || got.Body != `{"id":1}` {
		t.Errorf("the webhook got %+v", got)
	}
	f.PlanEmpty()
	b.AwaitMessages("warehouse/picking", 0)
	f.Run(0, "destroy", "-auto-approve")
	if left := b.Listing().Objects; len(left) > 0 {
		t.Errorf("destroy left %d objects", len(left))
	}
}
