package provider

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

var errUnknownBroker = errors.New("the provider block depends on values that are not known until apply, so the broker " +
	"cannot be asked yet. Apply what the block depends on first, with -target")

// A session is one configuration of the provider, which lasts for one plan or one apply.
type session struct {
	client *client.Client
	err    error // why there is no client; reported only when one is needed

	allowDataLoss bool
	newBroker     bool
	// transaction is set when the command runs Terraform, and so checks and commits the plan as a whole.
	transaction *transaction.Participant

	once     sync.Once
	snapshot *snapshot
	readErr  error
}

// A snapshot is the broker's configuration when the session first needed it.
type snapshot struct {
	*model.Listing
	*model.Config
}

// read returns the configuration, which it fetches once, however many resources there are.
func (s *session) read(ctx context.Context) (*snapshot, error) {
	if s.err != nil {
		return nil, s.err
	}
	s.once.Do(func() {
		var listing *model.Listing
		if listing, s.readErr = s.client.Config(ctx); s.readErr == nil {
			s.snapshot = &snapshot{listing, model.NewConfig(listing.Objects)}
		}
	})
	return s.snapshot, s.readErr
}

// find returns the object that an instance in state stands for. It returns nil only on the word of the instance's own
// broker that the object is gone, or has been deleted and created again.
func (s *session) find(ctx context.Context, key model.Key, prior tfplan.Computed) (*model.Object, error) {
	now, err := s.read(ctx)
	switch {
	case err != nil:
		return nil, err
	case prior.BrokerID != "" && prior.BrokerID != now.BrokerID && s.newBroker:
		return nil, nil
	case prior.BrokerID != "" && prior.BrokerID != now.BrokerID:
		return nil, fmt.Errorf("the state has %s on broker %s, but %s is broker %s (%s). %s",
			key.Label(), prior.BrokerID, s.client.Settings().URL, now.BrokerID, now.BrokerName, tfplan.AdviceOtherBroker)
	case !now.Covers(key):
		return nil, fmt.Errorf("the token cannot see VPN %q, so nothing can be said about %s", key.VPN(), key.Label())
	}
	o := now.Get(key)
	if o != nil && prior.UID != "" && prior.UID != o.UID {
		return nil, nil
	}
	return o, nil
}

// join takes part in the command's transaction, if the command is running Terraform.
func (s *session) join(ctx context.Context) (err error) {
	if s.transaction, err = transaction.Join(); s.transaction == nil {
		return err
	}
	now, err := s.read(ctx)
	if err != nil {
		// It is an error only if a resource needs this broker, which the resource or the command then reports.
		return s.transaction.Unreachable(err)
	}
	return s.transaction.Begin(ctx, s.client, now.BrokerID)
}

// commit makes one change: as a changeset of its own or, in a transaction, as part of the whole plan's.
func (s *session) commit(ctx context.Context, brokerID string, change model.Change) (*model.Receipt, error) {
	if s.err != nil {
		return nil, s.err
	}
	if s.transaction != nil {
		return s.transaction.Apply(ctx, change)
	}
	return s.client.Commit(ctx, model.Changeset{
		Changes: []model.Change{change}, BrokerID: brokerID, Source: model.Terraform, AllowDataLoss: s.allowDataLoss,
		// Terraform destroys a resource before it updates the one that stops naming it.
		AllowDangling: change.Op == model.Delete,
	})
}

// report returns an object with its status as they are now, or nil if there is none.
func (s *session) report(ctx context.Context, key model.Key) (*model.Report, error) {
	if s.err != nil {
		return nil, s.err
	}
	return s.client.Object(ctx, key)
}
