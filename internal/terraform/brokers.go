package terraform

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

// Brokers reaches the brokers with these IDs, which a state names.
func (r *Runner) Brokers(ctx context.Context, ids []string) ([]*transaction.Broker, error) {
	return r.brokers(ctx, ids, true, []byte("{}"))
}

// brokers reaches each broker once, or fails. Brokers may be named only in provider blocks, so it is the providers that say
// where they are. If none has run yet, search has them run, in a plan that is thrown away; the variables are for that.
func (r *Runner) brokers(ctx context.Context, ids []string, search bool, variables json.RawMessage) ([]*transaction.Broker, error) {
	named := map[string]bool{}
	ids = slices.DeleteFunc(ids, func(id string) bool {
		repeated := named[id]
		named[id] = true
		return repeated
	})
	var searchErr error
	if search && len(ids) > 0 {
		if b := fromEnvironment(ctx, ids); b != nil {
			return []*transaction.Broker{b}, nil
		}
		searchErr = r.runProviders(ctx, variables)
	}
	contacts, err := r.Folder.Contacts()
	if err != nil {
		return nil, err
	}
	var brokers []*transaction.Broker
	for _, id := range ids {
		i := slices.IndexFunc(contacts, func(c transaction.Contact) bool { return c.BrokerID == id })
		if i < 0 {
			return nil, notFound(id, contacts, searchErr)
		}
		b, err := transaction.Reach(ctx, contacts[i].Settings)
		if err != nil {
			return nil, err
		}
		if b.Listing.BrokerID != id {
			return nil, fmt.Errorf("%s is no longer broker %s", b.Label(), id)
		}
		brokers = append(brokers, b)
	}
	slices.SortFunc(brokers, func(a, b *transaction.Broker) int { return cmp.Compare(a.Label(), b.Label()) })
	return brokers, nil
}

// fromEnvironment saves the search in the usual case, where there is one broker and PONTOON_URL names it.
func fromEnvironment(ctx context.Context, ids []string) *transaction.Broker {
	if len(ids) != 1 || os.Getenv("PONTOON_URL") == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if b, err := transaction.Reach(ctx, client.FromEnvironment()); err == nil && b.Listing.BrokerID == ids[0] {
		return b
	}
	return nil
}

func (r *Runner) runProviders(ctx context.Context, variables json.RawMessage) error {
	file := r.Folder.Path("plan.tfvars.json")
	if err := os.WriteFile(file, variables, 0o600); err != nil {
		return err
	}
	args := []string{"plan", "-refresh=false", "-lock=false", "-input=false", "-no-color", "-var-file=" + file}
	_, err := r.output(ctx, append(args, r.args.only(variableOptions...)...)...)
	return err
}

func notFound(id string, contacts []transaction.Contact, searchErr error) error {
	reasons := []error{fmt.Errorf("no provider block leads to broker %s", id)}
	for _, c := range contacts {
		if c.Failure != "" {
			reasons = append(reasons, errors.New(c.Failure))
		} else {
			reasons = append(reasons, fmt.Errorf("%s is broker %s", c.Settings.URL, c.BrokerID))
		}
	}
	if len(contacts) == 0 {
		reasons = append(reasons, cmp.Or(searchErr, errors.New("the provider did not run on this machine")))
	}
	return errors.Join(reasons...)
}
