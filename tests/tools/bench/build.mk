$(call suite,bench,$(wildcard tests/tools/bench/*.c) \
	$(addprefix $(BENCH_MALLOC)/,driver/table.c driver/targets.c))
$(BUILD)/tests/bench: $(WORKLOAD_OBJECTS)
