OBJECT_LAYER_SOURCES := $(wildcard objects/*.c gc/*.c)
OBJECT_LAYER_OBJECTS := $(call objects,$(OBJECT_LAYER_SOURCES))
# The layer reads a class's fields through pointers of its own types.
OBJECT_LAYER_FLAGS := $(LIBRARY_FLAGS) -fno-strict-aliasing -fno-plt
$(call flags,objects/%,$(OBJECT_LAYER_FLAGS))
$(call flags,gc/%,$(OBJECT_LAYER_FLAGS))

LIBRARIES += binned-objects
ARCHIVES += binned-objects
$(BUILD)/libbinned-objects.so.$(VERSION): $(OBJECT_LAYER_OBJECTS) $(BUILD)/libbinned.so
$(BUILD)/libbinned-objects.so.$(VERSION): private LOCAL_LIBS := -L$(BUILD) -lbinned \
	-Wl,-rpath,'$$ORIGIN'

$(BUILD)/obj/binned-objects.o: $(OBJECT_LAYER_OBJECTS)
	$(objects_join) $(MARK_OWN_CODE)
$(BUILD)/libbinned-objects.a: $(BUILD)/obj/binned-objects.o

-include objects/ownership/build.mk
