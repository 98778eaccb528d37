# Linked to the allocator's objects, so that the consistency check can see inside.
$(call suite,allocator,$(wildcard tests/allocator/*.c) $(ALLOCATOR_SOURCES))

# All of the product, malloc included, for a program that has that check.
OPEN_PRODUCT := $(call objects,$(wildcard shim/*.c) $(ALLOCATOR_SOURCES) $(ARENA_SOURCES) \
	tests/allocator/heap_check.c tests/allocator/memory.c) \
	$(BUILD)/obj/binned-objects.o $(BUILD)/obj/binned-ownership.o

# Criterion's runner and ThreadSanitizer cannot share a process, so a test starts this program.
$(BUILD)/tests/allocator-races: $(call objects,tests/allocator/races/main.c tests/allocator/model.c \
		tests/allocator/heap_check.c $(ALLOCATOR_SOURCES),tsan)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_tsan) $(LDFLAGS) $^ -o $@
TEST_NEEDS += $(BUILD)/tests/allocator-races

FALLIBLE_CALLS := map map_metadata unmap extend remap discard populate advise_huge
$(BUILD)/tests/allocator: private LOCAL_LIBS = $(FALLIBLE_CALLS:%=-Wl,--wrap=os_%)
