# For <valgrind/memcheck.h>, and for the tests.
PACKAGES += valgrind

ARENA_SOURCES := $(wildcard allocator/arena/*.c)
$(BUILD)/libbinned.so.$(VERSION) $(BUILD)/obj/binned.o: $(call objects,$(ARENA_SOURCES))
