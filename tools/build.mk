# A program that uses compare/comparison.h links COMPARISON_OBJECTS and COMPARISON_LIBS, and needs
# COMPARISON_NEEDS at run time. It finds them when it stands in $(BUILD) or one folder below.
COMPARISON_OBJECTS := $(call objects,$(wildcard tools/common/*.c tools/compare/*.c))
COMPARISON_LIBS := -lm
COMPARISON_NEEDS :=

EMPTY_LIBRARY := $(BUILD)/libempty.so
$(EMPTY_LIBRARY): | $(DEPS_FIRST)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) -x c /dev/null -o $@
