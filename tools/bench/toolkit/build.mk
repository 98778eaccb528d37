BENCHMARKS += bench-toolkit
BENCH_PROGRAMS += $(BUILD)/bench/toolkit

# Where a loop of a few instructions falls in a cache line can change its speed by half.
$(call flags,tools/bench/toolkit/%,-falign-functions=64 -falign-loops=64)

# Linked as a user would link it: to the shared libraries, with glibc's malloc under the rivals.
$(BUILD)/bench/toolkit: $(call objects,$(wildcard tools/bench/toolkit/*.cpp)) \
		$(BUILD)/libbinned-objects.so $(BUILD)/libbinned.so
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ -Wl,-rpath,$(abspath $(BUILD)) -o $@

bench-toolkit: $(BUILD)/bench/toolkit
	@$<
