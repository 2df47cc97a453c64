package brokertest

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
)

var portsGiven atomic.Int32

// FreePort returns a loopback port that nothing listens on. It is below those that the system hands out, so no other
// test can come by it unasked, and each process takes from a block of its own.
func FreePort(t testing.TB) int {
	t.Helper()
	const first, blocks, blockSize = 10000, 200, 100
	for range blockSize {
		port := first + os.Getpid()%blocks*blockSize + int(portsGiven.Add(1))%blockSize
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && l.Close() == nil {
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

// FixedPorts is an option of [Start] that keeps the broker's addresses over a restart.
func FixedPorts(t testing.TB) func(*broker.Config) {
	return func(c *broker.Config) {
		for _, address := range []*string{&c.AdminListen, &c.RESTListen, &c.MQTTListen} {
			*address = fmt.Sprint("127.0.0.1:", FreePort(t))
		}
	}
}
