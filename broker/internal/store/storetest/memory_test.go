package storetest

import (
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

func TestMemoryKeepsTheContract(t *testing.T) {
	s := NewMemory()
	Run(t, func() store.Store { return s })
}
