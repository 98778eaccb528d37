$(call suite,ownership,$(wildcard tests/ownership/*_test.c tests/ownership/*_test.cpp))
OWNERSHIP_ARCHIVES := $(BUILD)/libbinned-objects.a $(BUILD)/libbinned.a
$(BUILD)/tests/ownership: $(OWNERSHIP_ARCHIVES)

# Criterion's runner and ThreadSanitizer cannot share a process, so a test starts these programs.
# One has the sanitizer throughout; the other has it as a user would, above the ordinary libraries.
OWNERSHIP_RACES := $(call objects,tests/ownership/programs/races.c,tsan)
$(BUILD)/tests/ownership-races: $(OWNERSHIP_RACES) \
	$(call objects,$(OWNERSHIP_SOURCES) $(ALLOCATOR_SOURCES),tsan)
$(BUILD)/tests/ownership-races-as-user: $(OWNERSHIP_RACES) $(OWNERSHIP_ARCHIVES)
$(BUILD)/tests/ownership-races $(BUILD)/tests/ownership-races-as-user:
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_tsan) $(LDFLAGS) $^ -o $@

$(BUILD)/tests/ownership-misuse: $(call objects,tests/ownership/programs/misuse.c) \
		$(OWNERSHIP_ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -o $@

TEST_NEEDS += $(addprefix $(BUILD)/tests/ownership-,races races-as-user misuse)
