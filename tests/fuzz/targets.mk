# make test-fuzz   a short pass of each harness, from its seeds alone, with a fixed -seed and -runs
# make fuzz        FUZZ_SECONDS for each harness, on a corpus that is kept in build/fuzz/corpus
# FUZZ="ticket job" chooses harnesses. Each .c file in tests/fuzz is one; support/fuzz.h says how to write it.
.PHONY: fuzz test-fuzz fuzz-binaries

FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 60
FUZZ_BUILD ?= build/fuzz
FUZZ_CFLAGS ?= -O1 -gline-tables-only
FUZZ_CC = clang $(FUZZ_CFLAGS) -fsanitize=address,undefined -fno-sanitize-recover=all

fuzz: FUZZ_LENGTH = $(FUZZ_SECONDS)
test-fuzz: FUZZ_LENGTH = short
fuzz test-fuzz:
	@scripts/install-packages.sh build fuzz
	@$(MAKE) -j$$(nproc) fuzz-binaries
	@tests/fuzz/run.sh $(FUZZ_BUILD) $(FUZZ_LENGTH) $(FUZZ)

fuzz-binaries: $(FUZZ:%=$(FUZZ_BUILD)/%)
	@:

# Only the product's branches guide the search.
$(FUZZ_BUILD)/%.o: %.c Makefile tests/fuzz/targets.mk
	@mkdir -p $(@D)
	@$(FUZZ_CC) $(COMPILE_FLAGS) $(if $(filter worker/%,$<),-fsanitize=fuzzer-no-link) -MMD -MP -c $< -o $@

FUZZ_COMMON = support/fuzz $(addprefix common/,buf error files json limits mem text)
fuzz_links = $(FUZZ_COMMON) $(shell sed -n 's/^ \* Links://p' tests/fuzz/$(1).c)
fuzz_paths = tests/fuzz/$(1) $(foreach m,$(call fuzz_links,$(1)),$(if $(filter support/%,$(m)),tests/fuzz,worker)/$(m))
$(foreach name,$(FUZZ),$(eval $(FUZZ_BUILD)/$(name): $(patsubst %,$(FUZZ_BUILD)/%.o,$(call fuzz_paths,$(name)))))

# Where the kernel randomises 32 bits of an address, a PIE can land in the heap of clang 14's AddressSanitizer.
$(FUZZ:%=$(FUZZ_BUILD)/%):
	@echo "link $@"
	@$(FUZZ_CC) -fsanitize=fuzzer -no-pie $^ -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES)) -o $@

-include $(shell find $(FUZZ_BUILD) -name "*.d" 2>/dev/null)
