PACKAGES += libcriterion-dev

# Tests find what was built, and the sources, wherever they are run from.
$(call flags,tests/%,-DBUILD_DIR='"$(abspath $(BUILD))"' -DSOURCE_DIR='"$(CURDIR)"')

$(call flags,tests/%,-DC_COMPILER='"$(CC)"' -DCXX_COMPILER='"$(CXX)"')

# $(call suite,NAME,SOURCES[,VARIANT]) builds $(BUILD)/tests/NAME and has `make test` run it.
# Further objects and archives are its prerequisites; further libraries go in LOCAL_LIBS.
define suite_rules
TEST_SUITES += $(BUILD)/tests/$(1)
$(BUILD)/tests/$(1): $(call objects,$(2) $(wildcard tests/support/*.c),$(3))
	@mkdir -p $$(@D)
	$$(CXX) $(SANITIZE_$(3)) $$(LDFLAGS) $$(filter %.o,$$^) $$(filter %.a,$$^) $$(LOCAL_LIBS) \
		-lcriterion -o $$@
endef
suite = $(eval $(call suite_rules,$(1),$(2),$(3)))
