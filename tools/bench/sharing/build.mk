BENCHMARKS += bench-sharing
TALLY_LIBRARY := $(BUILD)/bench/tally.so
BENCH_PROGRAMS += $(TALLY_LIBRARY)

$(eval $(call compile_rules,tallied))
$(BUILD)/tallied/%.o: private LOCAL_FLAGS += $(ALLOCATOR_FLAGS) -include tools/bench/sharing/tally.h
$(call flags,tools/bench/sharing/%,-fPIC -fno-builtin)

$(TALLY_LIBRARY): $(call objects,tools/bench/sharing/tally.c) $(call objects,$(ALLOCATOR_SOURCES),tallied)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) $^ -Wl,--wrap=os_survey -o $@

# Each is a workload of the malloc benchmark, with commas between its words.
SHARING_WORKLOADS := temporaries small-heap big-heap,blocks=100K trees,blocks=100K,ops=30M \
	producer-consumer short-threads containers,ops=3M medium-blocks,blocks=100,ops=5M \
	producer-consumer,min=8K,max=128K,blocks=256,ops=1M realloc,max=1M,ops=1M \
	large-blocks,blocks=2,ops=10K

bench-sharing: $(TALLY_LIBRARY) $(BUILD)/bench/workload
	@echo '| 64 threads: shared atomics per million calls | On all lines | On the busiest |'
	@echo '|---|---|---|'
	@set -e; for words in $(SHARING_WORKLOADS); do \
		words=$$(echo $$words | tr , ' '); printf '| %s | ' "$$words"; \
		LD_PRELOAD=$(abspath $<) $(BUILD)/bench/workload $$words threads=64; \
	done
