# The layer and the allocator are compiled in, so that the sanitizers see all of it.
$(BUILD)/asan/allocator.o: $(call objects,$(ALLOCATOR_SOURCES),asan)
	$(objects_join)
$(BUILD)/tsan/allocator.o: $(call objects,$(ALLOCATOR_SOURCES),tsan)
	$(objects_join)

$(call suite,objects,$(wildcard tests/objects/*.c tests/objects/*.cpp tests/gc/*.c) \
	$(OBJECT_LAYER_SOURCES),asan)
$(BUILD)/tests/objects: $(BUILD)/asan/allocator.o

# Criterion's runner and ThreadSanitizer cannot share a process, so a test starts this program.
$(BUILD)/tests/gc-races: $(call objects,tests/gc/programs/races.c tests/gc/model.c \
		$(OBJECT_LAYER_SOURCES),tsan) $(BUILD)/tsan/allocator.o
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_tsan) $(LDFLAGS) $^ -o $@

$(call flags,tests/gc/programs/plugin%,-fPIC)
$(BUILD)/tests/gc-plugin.so: $(call objects,tests/gc/programs/plugin.c)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) $^ -o $@
$(BUILD)/tests/objects: private LOCAL_LIBS := -rdynamic

$(BUILD)/tests/gc-markers: $(call objects,tests/gc/programs/markers.c) \
		$(BUILD)/libbinned-objects.a $(BUILD)/libbinned.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -o $@
.PHONY: soak-markers
soak-markers: $(BUILD)/tests/gc-markers
	$<
SOAKS += soak-markers

TEST_NEEDS += $(BUILD)/tests/gc-races $(BUILD)/tests/gc-plugin.so $(BUILD)/tests/gc-markers
PACKAGES += jq
