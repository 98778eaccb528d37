# Each folder's build.mk adds to the lists below; this file holds what they share.
VERSION := 0.1.0
SOVERSION := 0

BUILD ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
# CI sets WERROR=-Werror. A user's newer compiler may warn about more, and must still build.
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wundef -Wformat=2 -Wvla $(WERROR)
COMMON_FLAGS = -D_GNU_SOURCE -DBND_VERSION='"$(VERSION)"' -I. \
	$(addprefix -I,$(wildcard */include)) $(WARNINGS) $(CPPFLAGS)
C_FLAGS = -std=gnu11 $(COMMON_FLAGS) -Wstrict-prototypes -Wmissing-prototypes $(LOCAL_FLAGS)
CXX_FLAGS = -std=gnu++17 $(COMMON_FLAGS) $(LOCAL_FLAGS)
LIBRARY_FLAGS := -fPIC -fvisibility=hidden -fno-semantic-interposition

# Names the libraries as it builds them; `make V=1` shows each command, and `make -s` nothing.
ASKED_SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
ANNOUNCE = $(if $(ASKED_SILENT),,@echo "building $@")
MAKEFLAGS += --no-builtin-rules --no-print-directory $(if $(V),,--silent)
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all

LIBRARIES :=  # names, as in lib<name>.so
ARCHIVES :=   # names, as in lib<name>.a
COMMANDS :=   # programs that are installed
TEST_SUITES := # Criterion programs that `make test` runs
TEST_NEEDS := # what those programs load or start
PACKAGES := gcc g++ libc6-dev pkg-config # Debian packages that `make deps` installs

# `make deps test` must install before it compiles, also with -j.
DEPS_FIRST := $(filter deps,$(MAKECMDGOALS))

# $(call objects,SOURCES[,VARIANT]): VARIANT is obj (the default), tsan or asan.
objects = $(patsubst %,$(BUILD)/$(or $(2),obj)/%.o,$(1))
# $(call flags,PATTERN,FLAGS) gives the sources that match PATTERN more flags, in lint too.
flags = $(eval $(foreach kind,obj tsan asan,$(BUILD)/$(kind)/$(1).o) $(BUILD)/lint/$(1).ok: \
	private LOCAL_FLAGS += $(2))
# $(call path_between,FROM,TO), neither of which need exist.
path_between = $(shell realpath -sm --relative-to='$(1)' '$(2)')

SANITIZE_tsan := -fsanitize=thread
SANITIZE_asan := -fsanitize=address,undefined -fno-sanitize-recover=all
define compile_rules
VARIANTS += $(1)
$(BUILD)/$(1)/%.c.o: %.c | $(DEPS_FIRST)
	@mkdir -p $$(@D)
	$$(CC) $$(CFLAGS) $$(C_FLAGS) $(SANITIZE_$(1)) -MMD -MP -c $$< -o $$@
$(BUILD)/$(1)/%.cpp.o: %.cpp | $(DEPS_FIRST)
	@mkdir -p $$(@D)
	$$(CXX) $$(CXXFLAGS) $$(CXX_FLAGS) $(SANITIZE_$(1)) -MMD -MP -c $$< -o $$@
endef
$(foreach kind,obj tsan asan,$(eval $(call compile_rules,$(kind))))

# Joins the prerequisites into one object whose hidden names are local, and so clash with nobody's.
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
objects_join = $(CC) -r -nostdlib -Wl,-d $^ -o $@ && $(OBJCOPY) --localize-hidden $@

# A library's build.mk lists its objects as prerequisites of these two.
$(BUILD)/lib%.so.$(VERSION):
	$(ANNOUNCE)
	$(CC) $(CFLAGS) -shared -Wl,-soname,lib$*.so.$(SOVERSION) -Wl,-z,nodelete,-z,defs \
		$(LDFLAGS) $(filter %.o,$^) $(LOCAL_LIBS) -o $@
$(BUILD)/lib%.a:
	$(ANNOUNCE)
	rm -f $@ && $(AR) rcs $@ $^
$(BUILD)/lib%.so: $(BUILD)/lib%.so.$(VERSION)
	ln -sf $(<F) $@.$(SOVERSION) && ln -sf $(<F) $@

include allocator/build.mk shim/build.mk objects/build.mk tools/build.mk
PRODUCT_PACKAGES := $(PACKAGES)
include tools/package/build.mk tools/bench/build.mk tests/build.mk $(wildcard tests/*/build.mk)
-include $(shell find $(addprefix $(BUILD)/,$(VARIANTS)) -name '*.d' 2>/dev/null)

.PHONY: all libraries test-programs test deps lint format clean
all: libraries $(COMMANDS)
libraries: $(LIBRARIES:%=$(BUILD)/lib%.so) $(ARCHIVES:%=$(BUILD)/lib%.a)

test-programs: all $(TEST_SUITES) $(TEST_NEEDS)
test: test-programs
	@failed=0; for suite in $(TEST_SUITES); do \
		echo "$$suite"; MAKEFLAGS= $$suite || failed=1; \
	done; exit $$failed

# `make deps demo` spares a newcomer what only tests and benchmarks need.
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
PRODUCT_GOALS := all libraries demo install install-% package
ALL_PACKAGES_WANTED := $(if $(OTHER_GOALS),$(filter-out $(PRODUCT_GOALS),$(OTHER_GOALS)),yes)
deps:
	@.ci/install-packages $(sort $(if $(ALL_PACKAGES_WANTED),$(PACKAGES),$(PRODUCT_PACKAGES)) \
		$(if $(filter soak $(SOAKS),$(OTHER_GOALS)),$(SOAK_PACKAGES)) \
		$(if $(filter package,$(OTHER_GOALS)),$(PACKAGING_PACKAGES)) \
		$(if $(filter lint format,$(OTHER_GOALS)),clang-format clang-tidy))

FOLDERS := allocator shim objects gc tools tests docs
CODE := $(shell find $(FOLDERS) -name '*.[ch]' -o -name '*.cpp' -o -name '*.hpp')
HEADERS := $(filter %.h %.hpp,$(CODE))

lint: $(patsubst %,$(BUILD)/lint/%.ok,$(filter-out $(HEADERS),$(CODE)))
	clang-format --dry-run --Werror $(CODE)
$(BUILD)/lint/%.ok: % $(HEADERS) .clang-tidy | $(DEPS_FIRST)
	@mkdir -p $(@D) && echo "clang-tidy $<"
	@clang-tidy --quiet $< -- $(if $(filter %.c,$<),$(C_FLAGS),$(CXX_FLAGS)) > $@ 2>&1 \
		|| { cat $@; exit 1; }

format:
	clang-format -i $(CODE)

clean:
	rm -rf $(BUILD)
