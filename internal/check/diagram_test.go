package check

import (
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func TestNamesStayTextInADiagram(t *testing.T) {
	queue := model.NewKey(model.KindQueue, `v"]`, "`é` %%{x}")
	subscription := model.NewKey(model.KindSubscription, `v"]`, "queue", "q", "<b>#1;direction LR")
	got := diagram{nodes: map[model.Key]model.Op{queue: "", subscription: model.Delete}, edges: []edge{{from: subscription, to: queue}}}.mermaid()
	const want = `flowchart LR
  subgraph v0["VPN v#34;#93;"]
    n0[("queue #96;é#96; #37;#37;#123;x#125;")]
    n1(["#45; subscription #60;b#62;#35;1#59;direction#32;LR"]):::delete
  end
  n1 --> n0
`
	if !strings.HasPrefix(got, want) {
		t.Errorf("got:\n%s", got)
	}
}
