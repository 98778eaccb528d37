PACKAGES += heaptrack libjemalloc2 libjemalloc-dev

BENCH_PROFILE := tools/bench/profile
BENCH_PROFILE_PROGRAMS := $(addprefix $(BUILD)/bench/,profile profiled-workload profile-accuracy \
	profile-branches)
BENCH_PROGRAMS += $(BENCH_PROFILE_PROGRAMS)
BENCHMARKS += bench-profile

$(call flags,$(BENCH_PROFILE)/%,-DBENCH_DIR='"$(abspath $(BUILD))/bench"' \
	-DEMPTY_LIBRARY='"$(abspath $(EMPTY_LIBRARY))"')

$(BUILD)/bench/profile: $(call objects,$(BENCH_PROFILE)/overhead.c) $(COMPARISON_OBJECTS)
$(BUILD)/bench/profile: private LOCAL_LIBS := $(COMPARISON_LIBS)
$(BUILD)/bench/profiled-workload: $(WORKLOAD_OBJECTS) \
	$(call objects,$(BENCH_MALLOC)/workloads/main.c $(BENCH_PROFILE)/heaptrack.c)
$(BUILD)/bench/profiled-workload: private LOCAL_LIBS := -Wl,--wrap=execvp
$(BUILD)/bench/profile-accuracy: $(call objects,$(BENCH_PROFILE)/accuracy.c) $(BUILD)/libbinned.so
$(BUILD)/bench/profile-accuracy: private LOCAL_LIBS := -L$(BUILD) -lbinned -lm \
	-Wl,-rpath,'$$ORIGIN/..'
$(BUILD)/bench/profile-branches: $(call objects,$(BENCH_PROFILE)/branches.c)
$(BENCH_PROFILE_PROGRAMS):
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $(filter %.o,$^) $(LOCAL_LIBS) -o $@

bench-profile: all $(BENCH_PROFILE_PROGRAMS) $(COMPARISON_NEEDS) $(EMPTY_LIBRARY)
	@$(BUILD)/bench/profile-accuracy
	@$(BUILD)/bench/profile $(ARGS)
