PACKAGES += libjemalloc-dev google-perftools valgrind jq strace

# Optimised and without frame pointers, as real programs are, but with every call kept.
$(call flags,tests/profile/programs/%,-fPIC -fno-builtin -fomit-frame-pointer \
	-fno-optimize-sibling-calls -fno-inline)

PROFILED := $(BUILD)/tests/profiled
PROFILED_LINK := -L$(BUILD) -Wl,-rpath,$(abspath $(BUILD)):$(abspath $(PROFILED))

$(call suite,profiler,$(wildcard tests/profile/*.c))
$(BUILD)/tests/profiler: $(BUILD)/libbinned.so
$(BUILD)/tests/profiler: private LOCAL_LIBS := $(PROFILED_LINK) -lbinned -lm

$(PROFILED)/subject: $(call objects,$(wildcard tests/profile/programs/subject*.c)) \
		$(PROFILED)/libearly.so $(BUILD)/libbinned-objects.so
	$(CC) $(LDFLAGS) $(filter %.o,$^) $(PROFILED_LINK) -L$(PROFILED) -Wl,--no-as-needed -learly \
		-lbinned-objects -lbinned -o $@
$(PROFILED)/archived: $(call objects,tests/profile/programs/archived.c) $(BUILD)/libbinned.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -o $@
$(PROFILED)/cxx: $(call objects,tests/profile/programs/cxx.cpp)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ -o $@
$(PROFILED)/lib%.so: $(call objects,tests/profile/programs/%.c)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) $^ -o $@

.PHONY: soak-profile-start
soak-profile-start: $(PROFILED)/subject $(BUILD)/libbinned-malloc.so
	LD_PRELOAD=$(abspath $(BUILD))/libbinned-malloc.so $< start_amid_forks
SOAKS += soak-profile-start

TEST_NEEDS += $(addprefix $(PROFILED)/,subject archived cxx libplugin_a.so libplugin_b.so)
