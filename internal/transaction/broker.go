package transaction

import (
	"context"
	"fmt"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A Broker is one that the command has reached, with its configuration at that moment.
type Broker struct {
	Client  *client.Client
	Listing *model.Listing
	Config  *model.Config
}

// Reach connects to a broker.
func Reach(ctx context.Context, settings client.Settings) (*Broker, error) {
	c, err := client.New(settings)
	if err != nil {
		return nil, err
	}
	listing, err := c.Config(ctx)
	if err != nil {
		return nil, err
	}
	return &Broker{c, listing, model.NewConfig(listing.Objects)}, nil
}

// Label names the broker in a sentence.
func (b *Broker) Label() string {
	return fmt.Sprintf("%s (%s)", b.Listing.BrokerName, b.Client.Settings().URL)
}
