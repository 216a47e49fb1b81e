VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null)),0.0.0-dev)
# Options for `make run`, `bench`, `chaos` and `soak`, such as ARGS="--listen 127.0.0.1:9090".
ARGS ?=

# With one cgo setting, build, lint and generate share their build cache entries.
export CGO_ENABLED := 0

CONSOLE_MODULES := console/node_modules/.package-lock.json
E2E_MODULES := e2e/node_modules/.package-lock.json

.PHONY: help run build modules test lint generate bench chaos soak dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-9s %s\n", $$1, $$2 }' Makefile

run: build ## Start Hookline for local evaluation
	@[ -n "$$HOOKLINE_DATABASE_URL" ] || scripts/require postgresql
	@echo "make run allows deliveries to loopback addresses (127.0.0.0/8 and ::1). Plain 'hookline serve' does not."
	bin/hookline serve --allowed-networks 127.0.0.0/8,::1/128 $(ARGS)

build: ## Build bin/hookline
	go build -ldflags '-X main.version=$(VERSION)' -o bin/hookline ./cmd/hookline

modules: $(E2E_MODULES) $(CONSOLE_MODULES)

test: modules ## Install the test dependencies, and run every test with the race detector
	@scripts/require postgresql psql curl cc node python3 chromium
	CGO_ENABLED=1 go test -race -timeout 20m ./...
	CGO_ENABLED=1 go build -race -o bin/hookline-race ./cmd/hookline
	cd console && HOOKLINE_BIN="$(CURDIR)/bin/hookline-race" npm test

lint: $(CONSOLE_MODULES) ## Lint the Go code, and lint and type-check the console
	scripts/golangci-lint run --allow-parallel-runners ./...
	cd console && npm run lint && npm run typecheck

generate: $(CONSOLE_MODULES) ## Regenerate the GraphQL code and the built console
	go generate ./...
	cd console && npm run build

bench: ## Measure throughput and latency
	@scripts/require postgresql
	go run ./bench $(ARGS)

chaos: ## Run the long fault-injection suite, and measure recovery times
	@scripts/require postgresql cc
	go test -tags long ./e2e/chaos -run 'TestChaos|TestRecoveryTimes' -timeout 2h -v -args -long $(ARGS)

soak: ## Check for resource leaks under ten minutes of constant load
	@scripts/require postgresql cc
	go test -tags long ./e2e/chaos -run TestSoak -timeout 0 -v -args $(ARGS)

dist: ## Build release archives and Debian packages in dist/
	@scripts/require dpkg-deb
	scripts/dist '$(VERSION)'

%/node_modules/.package-lock.json: %/package-lock.json
	@scripts/require node
	cd $* && npm ci --no-audit --no-fund
