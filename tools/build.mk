METER := $(BUILD)/libbinned-meter.so
EMPTY_LIBRARY := $(BUILD)/libempty.so

# A program that uses compare/comparison.h links COMPARISON_OBJECTS and COMPARISON_LIBS, and needs
# COMPARISON_NEEDS at run time. It finds them when it stands in $(BUILD) or one folder below.
COMPARISON_OBJECTS := $(call objects,$(wildcard tools/common/*.c tools/compare/*.c))
COMPARISON_LIBS := -lm
COMPARISON_NEEDS := $(METER) $(BUILD)/libbinned-malloc.so

# The command knows its libraries only by this relative path, so an installed prefix can be moved.
LIBDIR_FROM_BINDIR := $(call path_between,$(BINDIR),$(LIBDIR))
$(call flags,tools/%,-DLIBDIR_FROM_BINDIR='"$(LIBDIR_FROM_BINDIR)"' \
	-DSHIM_FILE='"libbinned-malloc.so.$(SOVERSION)"' -DMETER_FILE='"$(notdir $(METER))"')
# Touched only when that path changes, as in `make install LIBDIR=...` after a plain `make`.
$(call objects,tools/common/library.c): $(BUILD)/libdir
$(BUILD)/libdir: libdir-check
	@mkdir -p $(@D) && echo '$(LIBDIR_FROM_BINDIR)' | cmp -s - $@ || echo '$(LIBDIR_FROM_BINDIR)' > $@

# No builtins: the compiler must not turn one of the meter's wrappers into a call of another.
$(call flags,tools/meter/%,$(LIBRARY_FLAGS) -fno-builtin -fexceptions)
$(METER): $(call objects,$(wildcard tools/meter/*.c))
	$(CC) $(CFLAGS) -shared -Wl,-z,defs,-z,now $(LDFLAGS) $^ -o $@

$(EMPTY_LIBRARY): | $(DEPS_FIRST)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) -x c /dev/null -o $@

.PHONY: libdir-check
all: $(METER)

PACKAGES += libjansson-dev libdw-dev libjemalloc2 lua5.4
COMMANDS += $(BUILD)/binned
# libsupc++ is the archive with the C++ demangler, which saves loading all of libstdc++.
$(BUILD)/binned: $(call objects,$(wildcard $(patsubst %,tools/%/*.c,command profile report stat))) \
		$(COMPARISON_OBJECTS) $(BUILD)/libbinned.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -ljansson -ldw -lelf -lsupc++ $(COMPARISON_LIBS) -o $@

.PHONY: demo
demo: $(BUILD)/binned $(COMPARISON_NEEDS)
	$(BUILD)/binned run -- lua5.4 tools/demo.lua
	$(BUILD)/binned compare --html $(BUILD)/demo.html -- lua5.4 tools/demo.lua
