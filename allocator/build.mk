ALLOCATOR_SOURCES := $(wildcard allocator/*.c)
include allocator/profile/build.mk
ALLOCATOR_OBJECTS := $(call objects,$(ALLOCATOR_SOURCES))
# The compiler must not turn the allocator's code into calls of the allocator, nor part it from
# the assembly that names it.
ALLOCATOR_FLAGS := $(LIBRARY_FLAGS) -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free \
	-fno-builtin-realloc -fno-lto
$(call flags,allocator/%,$(ALLOCATOR_FLAGS))

LIBRARIES += binned
ARCHIVES += binned
$(BUILD)/libbinned.so.$(VERSION) $(BUILD)/obj/binned.o: $(ALLOCATOR_OBJECTS)
# See profile/libunwind_aarch64.c.
ALLOCATOR_LIBS := -static-libgcc
$(BUILD)/libbinned.so.$(VERSION): private LOCAL_LIBS = $(ALLOCATOR_LIBS)
# By this name the profiler tells Binned's frames from those of a program that links an archive.
MARK_OWN_CODE := --rename-section .text=binned_text
$(BUILD)/obj/binned.o:
	$(objects_join) $(MARK_OWN_CODE)
$(BUILD)/libbinned.a: $(BUILD)/obj/binned.o

include allocator/arena/build.mk
