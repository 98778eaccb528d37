PACKAGES += libjemalloc2 libmimalloc2.0 libtcmalloc-minimal4 python3 lua5.4 sqlite3 redis-tools

# The package redis-server is little more than this link, and a service that would start at once.
$(BUILD)/bench/redis-server: | $(DEPS_FIRST)
	mkdir -p $(@D) && ln -sf /usr/bin/redis-check-rdb $@

BENCH_MALLOC := tools/bench/malloc
BENCH_MALLOC_PROGRAMS := $(addprefix $(BUILD)/bench/,malloc workload tiny redis-server)
BENCH_PROGRAMS += $(BENCH_MALLOC_PROGRAMS) $(COMPARISON_NEEDS) $(EMPTY_LIBRARY)
BENCHMARKS += bench-malloc

# Knowing what these functions do, a compiler may drop a call, or a write to a block.
$(call flags,$(BENCH_MALLOC)/%,$(addprefix -fno-builtin-,malloc calloc realloc free) \
	-DSOURCE_DIR='"$(CURDIR)"' -DBENCH_DIR='"$(abspath $(BUILD))/bench"' \
	-DEMPTY_LIBRARY='"$(abspath $(EMPTY_LIBRARY))"')

WORKLOAD_OBJECTS := $(call objects,$(filter-out %/main.c, \
	$(wildcard $(BENCH_MALLOC)/workloads/*.c $(BENCH_MALLOC)/workloads/*.cpp)))

$(BUILD)/bench/workload: $(call objects,$(BENCH_MALLOC)/workloads/main.c) $(WORKLOAD_OBJECTS)
$(BUILD)/bench/malloc: $(call objects,$(wildcard $(BENCH_MALLOC)/driver/*.c)) \
	$(WORKLOAD_OBJECTS) $(COMPARISON_OBJECTS)
$(BUILD)/bench/malloc: private LOCAL_LIBS := $(COMPARISON_LIBS)
$(BUILD)/bench/workload $(BUILD)/bench/malloc:
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LOCAL_LIBS) -o $@

$(BUILD)/bench/tiny: $(call objects,$(BENCH_MALLOC)/tiny.c)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -o $@

bench-malloc: $(BENCH_MALLOC_PROGRAMS) $(COMPARISON_NEEDS) $(EMPTY_LIBRARY)
	@$(BUILD)/bench/malloc $(ARGS)
