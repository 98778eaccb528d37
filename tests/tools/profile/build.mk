PACKAGES += valgrind libjemalloc2 lua5.4 sqlite3

# Optimised, without frame pointers and with debug information, whatever CFLAGS says.
PROFILED := $(BUILD)/tests/profiled
PROFILED_SOURCES := tests/tools/profile/programs
PROFILED_FLAGS := -O2 -g -fomit-frame-pointer -fPIC -fno-builtin
$(call flags,$(PROFILED_SOURCES)/%,$(PROFILED_FLAGS))
$(call flags,docs/examples/profiling/%,$(PROFILED_FLAGS))
PROFILED_FILES := $(addprefix $(PROFILED)/,holder holder-fixed plugin.so shelves shelves-static \
	spawner spawner-static leak pins)
$(PROFILED)/holder $(PROFILED)/holder-fixed: $(call objects,$(PROFILED_SOURCES)/holder.c)
$(PROFILED)/plugin.so: $(call objects,$(PROFILED_SOURCES)/plugin.c)
$(PROFILED)/shelves $(PROFILED)/shelves-static: $(call objects,$(PROFILED_SOURCES)/shelves.cpp)
$(PROFILED)/spawner: $(call objects,$(PROFILED_SOURCES)/spawner.c) $(BUILD)/libbinned-objects.so \
	$(BUILD)/libbinned.so
$(PROFILED)/spawner-static: $(call objects,$(PROFILED_SOURCES)/spawner.c) \
	$(BUILD)/libbinned-objects.a $(BUILD)/libbinned.a
$(PROFILED)/leak $(PROFILED)/pins: $(PROFILED)/%: $(BUILD)/obj/docs/examples/profiling/%.c.o
$(PROFILED)/holder-fixed: private LOCAL_LIBS := -no-pie
$(PROFILED)/plugin.so: private LOCAL_LIBS := -shared
$(PROFILED)/shelves: private LOCAL_LIBS := -lstdc++
$(PROFILED)/shelves-static: private LOCAL_LIBS := -l:libstdc++.a
$(PROFILED)/spawner: private LOCAL_LIBS := -L$(BUILD) -lbinned-objects -lbinned \
	-Wl,-rpath,$(abspath $(BUILD))
$(PROFILED_FILES):
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -Wl,--build-id $(filter %.o %.a,$^) $(LOCAL_LIBS) -o $@
TEST_NEEDS += $(PROFILED_FILES)

$(call suite,profiling,$(addprefix tests/tools/profile/,report_test.c running_test.c))
$(BUILD)/tests/profiling: private LOCAL_LIBS := -ljansson

$(call suite,profile-reader,tests/tools/profile/reader_test.c $(wildcard tools/profile/*.c) \
	$(patsubst %,tools/common/%.c,grid page support text),asan)
$(BUILD)/tests/profile-reader: private LOCAL_LIBS := -ljansson -ldw -lelf
