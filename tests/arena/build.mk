$(call suite,arena,$(wildcard tests/arena/*_test.c))
$(BUILD)/tests/arena: $(BUILD)/libbinned.a

# As a user would build it: the program has the checker, and the library is the ordinary one.
MISUSE := tests/arena/programs/misuse.c
$(BUILD)/tests/arena-misuse: $(call objects,$(MISUSE)) $(BUILD)/libbinned.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -Wl,--strip-debug $^ -o $@
$(BUILD)/tests/arena-misuse-asan: $(call objects,$(MISUSE),asan) $(BUILD)/libbinned.so
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_asan) $(LDFLAGS) $^ -Wl,-rpath,$(abspath $(BUILD)) -o $@
TEST_NEEDS += $(BUILD)/tests/arena-misuse $(BUILD)/tests/arena-misuse-asan
