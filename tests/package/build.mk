SOAKS += soak-packages
SOAK_PACKAGES += $(PACKAGING_PACKAGES) lintian man-db

TEST_NEEDS += $(BUILD)/tests/packages
$(BUILD)/tests/packages: $(call objects,$(wildcard tests/package/*.c tests/support/*.c) \
		tests/shim/subject.c)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -lcriterion -o $@

# The last line holds the shim, as Debian's flags and strip leave it, to the drop-in rules.
.PHONY: soak-packages
soak-packages: package test-programs
	MAKEFLAGS= $(BUILD)/tests/packages --jobs 1
	MAKEFLAGS= TEST_PRELOAD=$$(realpath $(DEB_TREE)/debian/binned/usr/lib/*/libbinned-malloc.so) \
		$(BUILD)/tests/drop-in --filter '@(results|surroundings)/*'
