PACKAGES += libseccomp-dev libjemalloc-dev python3 sqlite3 git cmake groff-base

# Without -fno-builtin the compiler would answer for malloc, and drop the calls under test.
SUBJECT_FLAGS := -fPIC -fno-builtin
$(call flags,tests/shim/probe/%,$(SUBJECT_FLAGS))
$(call flags,tests/shim/fixtures/%,$(SUBJECT_FLAGS))
$(call flags,tests/shim/programs/%,$(SUBJECT_FLAGS))
$(call flags,tests/shim/programs/%.cpp,-fsized-deallocation)

$(call suite,drop-in,$(wildcard tests/shim/*.c))
$(BUILD)/tests/drop-in: $(BUILD)/libbinned.a

# The tests link the programs themselves, because the link line is what they vary.
PROBE_DIR := $(BUILD)/tests/shim
TEST_NEEDS += $(PROBE_DIR)/probe \
	$(call objects,$(wildcard tests/shim/probe/*.c tests/shim/programs/*.c*)) \
	$(patsubst tests/shim/fixtures/%.c,$(PROBE_DIR)/%.so,$(wildcard tests/shim/fixtures/*.c))

$(PROBE_DIR)/probe: $(call objects,$(wildcard tests/shim/probe/*.c))
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -lseccomp -o $@
$(PROBE_DIR)/%.so: $(call objects,tests/shim/fixtures/%.c)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) $^ -o $@
