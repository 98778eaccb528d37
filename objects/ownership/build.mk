$(BUILD)/libbinned-objects.so.$(VERSION): $(call objects,$(wildcard objects/ownership/*.c))

# All that ownership pointers need, as a member of its own: a program that uses only them links
# no collector.
OWNERSHIP_SOURCES := $(wildcard objects/ownership/*.c) objects/tickets.c
$(BUILD)/obj/binned-ownership.o: $(call objects,$(OWNERSHIP_SOURCES))
	$(objects_join)
$(BUILD)/libbinned-objects.a: $(BUILD)/obj/binned-ownership.o
