PACKAGES += libjemalloc2 libmimalloc2.0 libtcmalloc-minimal4 python3 lua5.4 sqlite3 redis-server

BENCH_MALLOC := tools/bench/malloc
WORKLOAD_SOURCES := $(wildcard $(BENCH_MALLOC)/workloads/*.c $(BENCH_MALLOC)/workloads/*.cpp)
BENCH_MALLOC_PROGRAMS := $(addprefix $(BUILD)/bench/,workload tiny)
BENCH_PROGRAMS += $(BENCH_MALLOC_PROGRAMS)

# Knowing what these functions do, a compiler may drop a call, or a write to a block.
$(call flags,$(BENCH_MALLOC)/%,$(addprefix -fno-builtin-,malloc calloc realloc free) \
	-DSOURCE_DIR='"$(CURDIR)"' -DBENCH_DIR='"$(abspath $(BUILD))/bench"')

$(BUILD)/bench/workload: $(call objects,$(WORKLOAD_SOURCES))
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ -o $@
$(BUILD)/bench/tiny: $(call objects,$(BENCH_MALLOC)/tiny.c)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -o $@
