# Each target that needs Terraform uses PONTOON_TERRAFORM, or terraform or tofu from PATH, or else fetches one.

export CHECKPOINT_DISABLE := 1

GO_BUILD := CGO_ENABLED=0 go build -trimpath
WITH_TERRAFORM := internal/tools/with-terraform.sh
# The race detector needs a C compiler.
RACE = $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)

.PHONY: build install dist package-test demo cluster-demo nats-server test torture cluster-torture bench acceptance lint docs

build:
	$(GO_BUILD) -o bin/ . ./broker/cmd/pontoon

install: build
	internal/tools/install.sh

VERSION := 0.1.0
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
dist:
	rm -rf dist
	go run ./internal/dist -version '$(VERSION)' $(PLATFORMS)

# Installs from dist/, and from a clone of the last commit, and runs the quickstart with each.
package-test: dist
	$(WITH_TERRAFORM) go test -count=1 -timeout=20m -v -run Package ./internal/e2e -dist '$(CURDIR)/dist'

demo: build
	$(WITH_TERRAFORM) examples/quickstart/demo.sh

cluster-demo: build nats-server
	$(WITH_TERRAFORM) examples/cluster/demo.sh

# A program of its own, for demonstrations and benchmarks. None of it is in Pontoon's.
nats-server:
	CGO_ENABLED=0 go -C internal/tools build -o ../../bin/ github.com/nats-io/nats-server/v2

test:
	$(WITH_TERRAFORM) go test $(RACE) -count=1 -timeout=20m -skip ClusterTorture ./...
	go test -count=1 -run OriginalBolt ./broker/internal/store/bolt

# Faults under traffic, with every message accounted for.
SEED := 1
torture:
	go test -count=1 -timeout=0 -v -run TestTorture ./internal/e2e/daemon -rounds $(or $(ROUNDS),1000) -seed $(SEED)

# The same on JetStream, where a round takes seconds: it waits for leases and elections.
cluster-torture:
	go test -count=1 -timeout=0 -v -run ClusterTorture ./internal/e2e/daemon -rounds $(or $(ROUNDS),130) -seed $(SEED)

# Pontoon beside its peers, in about half an hour. BENCH='-h' lists the flags.
bench: build nats-server
	CGO_ENABLED=0 go -C internal/bench build -o ../../bin/ .
	$(WITH_TERRAFORM) internal/tools/with-peers.sh bin/bench $(BENCH)

# Only the tests that run Terraform, to try another version of it.
acceptance:
	$(WITH_TERRAFORM) go test -count=1 -timeout=20m ./provider ./internal/e2e

lint:
	go vet ./...
	GOOS=linux go -C internal/bench vet ./...
	@command -v golangci-lint >/dev/null || { echo "Install golangci-lint 2.12 or later: https://golangci-lint.run" >&2; exit 1; }
	golangci-lint run ./...
	cd internal/bench && GOOS=linux golangci-lint run ./...

docs:
	$(WITH_TERRAFORM) internal/tools/docs.sh
