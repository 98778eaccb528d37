OWNERSHIP_SOURCES := $(wildcard objects/ownership/*.c)

# Archive members of their own, so that a program which uses only these links no collector.
$(BUILD)/libbinned-objects.so.$(VERSION) $(BUILD)/libbinned-objects.a: \
	$(call objects,$(OWNERSHIP_SOURCES))
