# `.ci/run make TARGET` first installs and starts the services that a target needs.
FAULTS ?= 1000
SEED ?= 1
BENCH ?= .

.PHONY: build test test-images lint histories bench chaos

build:
	go build -o bin/ ./cmd/...

# Tests that need a service which is missing are skipped. Packages take turns, since many start servers.
test:
	go test -p 1 -timeout 60m ./...

test-images:
	.ci/images

lint:
	go vet -tags bench,chaos,histories ./...
	golangci-lint run --timeout 30m
	workflowcheck -config .ci/workflowcheck.yml -test=false ./workflows

# Records workflows/testdata anew. docs/temporal.md says when that is right.
histories:
	STEADY_TEST_STRICT=1 go test -tags histories -count 1 -timeout 30m ./tests/histories
	go test ./workflows

bench:
	go test -p 1 -tags bench -timeout 3h -run '^$$' -bench '$(BENCH)' -benchtime 300ms ./...

chaos:
	STEADY_TEST_FAULTS=$(FAULTS) STEADY_TEST_SEED=$(SEED) go test -tags chaos -count 1 -timeout 6h -v ./tests/chaos
