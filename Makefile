GO ?= go

# Every build for this machine uses these flags and no others, as a different set recompiles the
# whole AWS SDK. The tags remove uses of reflection that stop the linker from dropping unused methods.
# .golangci.yml repeats them.
TAGS := -tags lambda.norpc,grpcnotrace
TEST := $(GO) test $(TAGS) -vet=off -timeout 60m
BUNDLE := build/lambda/bootstrap
# A use of reflection that keeps every SDK method takes the bundle far past this.
MAX_BUNDLE_BYTES := 64000000

# The tests that `make test` skips, as they need a tool or real time.
OUTSIDE_TESTS := TestOn(Skopeo|Buildah|Moto|Lambda|Dynalite|IAM|RealTime)

# The packages whose tests match a pattern. Linking the others' tests would take minutes.
packages = $(sort $(dir $(shell grep -rlE --include='*_test.go' '$(1)' $(addprefix ./,$(wildcard */)))))

# Tests run in their package's folder, so a relative path would miss.
ifneq ($(STACKRUN_TESTDATA),)
override STACKRUN_TESTDATA := $(shell cd "$(STACKRUN_TESTDATA)" && pwd)
ifeq ($(STACKRUN_TESTDATA),)
$(error STACKRUN_TESTDATA is not a folder. Unset it to skip the tests that need it)
endif
export STACKRUN_TESTDATA
endif

.DELETE_ON_ERROR:
.PHONY: help demo test soak bench build dist bin/stackrun $(BUNDLE) compile vet lint race apidiff conformance acceptance check-infra clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: ## Take the example through the pipeline, on a sandbox
	$(GO) run $(TAGS) ./cmd/stackrun demo

test: ## Run the tests; needs only Go
	$(TEST) ./...

soak: ## Run the long form of the crash, model and load tests; needs only Go
	STACKRUN_SOAK=1 $(TEST) -timeout 24h -count=1 $(call packages,rig\.(Soak|Corpus))

bench: bin/stackrun ## Time deploys on moto; PEER=<cdkd executable> compares, BENCH_FLAGS=-h lists options
	scripts/install-tool moto
	scripts/with-moto $(GO) run $(TAGS) ./bench -stackrun bin/stackrun -peer "$(PEER)" $(BENCH_FLAGS)

build: bin/stackrun $(BUNDLE) ## Build the CLI and the Lambda bundle

dist: $(BUNDLE) ## Write the release archives to dist/
	scripts/dist

bin/stackrun:
	$(GO) build $(TAGS) -o $@ ./cmd/stackrun

$(BUNDLE):
	GOOS=linux GOARCH=arm64 CGO_ENABLED=0 $(GO) build $(TAGS) -trimpath -ldflags '-s -w' -o $@ ./functions/bootstrap
	@size=$$(($$(wc -c < $@))); echo "$@: $$size bytes"; \
	if [ $$size -gt $(MAX_BUNDLE_BYTES) ]; then \
		echo "$@ is over $(MAX_BUNDLE_BYTES) bytes. Look for <ReflectMethod> in the output of -ldflags=-dumpdep." >&2; \
		rm $@; exit 1; \
	fi

compile: ## Compile every package
	$(GO) build $(TAGS) ./...

vet: ## Run go vet
	$(GO) vet $(TAGS) ./...

lint: ## Run golangci-lint on code and tests
	scripts/install-tool golangci-lint
	.tools/golangci-lint/bin/golangci-lint run ./...

# The race detector needs a build of its own, so it gets the code that shares memory, and a sample of whole runs.
race: ## Run the executor's, the store's and some end-to-end tests under the race detector
	$(TEST) -race ./engine/internal/execute/... ./engine/internal/store ./engine/internal/run ./engine/e2e/deploy ./engine/e2e/rollback

apidiff: ## Fail if the exported Go API breaks a program written against the last release
	scripts/install-tool apidiff
	GOFLAGS="$$($(GO) env GOFLAGS) -tags=$(lastword $(TAGS))" scripts/apidiff

# One package at a time, since they share a moto and some reset it.
conformance: ## Run the tests that need outside tools: moto, dynalite, iam-simulate, buildah, skopeo, the Lambda emulator
	scripts/install-tool moto
	scripts/install-tool dynalite
	scripts/install-tool iam-simulate
	scripts/install-tool lambda-rie
	scripts/install-tool buildah
	scripts/install-tool skopeo
	$(GO) build $(TAGS) -o .tools/bootstrap ./functions/bootstrap
	scripts/resource-types --check
	PATH="$$PATH:$(CURDIR)/.tools/buildah/bin:$(CURDIR)/.tools/skopeo/bin" \
	CONTAINERS_HELPER_BINARY_DIR="$(CURDIR)/.tools/buildah/lib/podman" \
	STACKRUN_TOOLS="$(CURDIR)/.tools" scripts/with-moto scripts/with-dynalite \
		$(TEST) -p 1 -count=1 -run '^$(OUTSIDE_TESTS)' $(call packages,^func $(OUTSIDE_TESTS))

# It is built first and not run with `go run`, which would not pass a SIGTERM on.
acceptance: ## Run the providers and the example on a real account: ACCOUNT=<id> [COSTLY=1] [ONLY="example sqs"]
	$(GO) build $(TAGS) -o bin/acceptance ./engine/e2e/acceptance
	GO="$(GO)" exec bin/acceptance -account="$$ACCOUNT" -costly="$${COSTLY:-0}" -only="$$ONLY"

check-infra: ## Check the templates and the state machines
	scripts/install-tool cfn-lint
	scripts/install-tool asl-validator
	.tools/cfn-lint/bin/python scripts/lint-template.py infra/template.yaml infra/account.yaml
	for file in statemachine/*.asl.json; do \
		echo "$$file:"; \
		definition=$$(sed -e 's/$${Partition}/aws/' -e 's/$${\([A-Za-z]*\)Function}/arn:aws:lambda:us-east-1:123456789012:function:\1/' $$file); \
		.tools/asl-validator/node_modules/.bin/asl-validator --json-definition "$$definition" || exit 1; \
	done

clean: ## Remove what build and the tool installs wrote
	rm -rf bin build dist .tools
