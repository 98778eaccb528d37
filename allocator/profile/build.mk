# Loaded at run time, and only to profile.
PACKAGES += libunwind8

# Reading another process is of no use to a preloaded program.
INSPECT_SOURCES := allocator/profile/inspect.c allocator/profile/remote.c
ALLOCATOR_SOURCES += $(filter-out $(INSPECT_SOURCES),$(wildcard allocator/profile/*.c))
$(BUILD)/libbinned.so.$(VERSION) $(BUILD)/obj/binned.o: $(call objects,$(INSPECT_SOURCES))
