# Linked to the allocator's objects, so that the consistency check can see inside.
$(call suite,allocator,$(wildcard tests/allocator/*.c) $(ALLOCATOR_SOURCES))

# Criterion's runner and ThreadSanitizer cannot share a process, so a test starts this program.
$(BUILD)/tests/allocator-races: $(call objects,tests/allocator/races/main.c tests/allocator/model.c \
		tests/allocator/heap_check.c $(ALLOCATOR_SOURCES),tsan)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_tsan) $(LDFLAGS) $^ -o $@
TEST_NEEDS += $(BUILD)/tests/allocator-races

FALLIBLE_CALLS := map map_metadata unmap extend remap discard populate advise_huge
$(BUILD)/tests/allocator: private LOCAL_LIBS = $(FALLIBLE_CALLS:%=-Wl,--wrap=os_%)
