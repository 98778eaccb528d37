$(call suite,faults,$(wildcard tests/faults/*.c))

# The linker sends the upper layers' allocations through the supervisor too.
$(call flags,tests/faults/programs/%,-fPIC -fno-builtin)
FALLIBLE_ALLOCATIONS := malloc calloc realloc aligned_alloc private_units_acquire \
	private_unit_restore private_charge
$(BUILD)/tests/faults-subject: $(call objects,$(wildcard tests/faults/programs/*.c)) $(OPEN_PRODUCT)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -rdynamic $^ $(FALLIBLE_ALLOCATIONS:%=-Wl,--wrap=bnd_%) -o $@
$(BUILD)/tests/faults-plugin.so: $(call objects,tests/faults/programs/plugin.cpp)
	@mkdir -p $(@D)
	$(CXX) -shared $(LDFLAGS) $^ -o $@
TEST_NEEDS += $(BUILD)/tests/faults-subject $(BUILD)/tests/faults-plugin.so
