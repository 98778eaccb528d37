# bad_alloc unwinds through operator new. A fast path that starts a cache line spans the fewest.
$(call flags,shim/%,$(ALLOCATOR_FLAGS) -fexceptions -falign-functions=64)

LIBRARIES += binned-malloc
$(BUILD)/libbinned-malloc.so.$(VERSION): $(call objects,$(wildcard shim/*.c)) $(ALLOCATOR_OBJECTS)
# Two mappings instead of four, which is 2% of a short program's time.
$(BUILD)/libbinned-malloc.so.$(VERSION): private LOCAL_LIBS = $(ALLOCATOR_LIBS) -Wl,-z,noseparate-code
