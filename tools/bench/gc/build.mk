PACKAGES += libgc-dev libglib2.0-dev

BENCH_GC := tools/bench/gc
BENCH_GC_PROGRAMS := $(addprefix $(BUILD)/bench/,gc gc-binned gc-boehm gc-gobject)
BENCH_PROGRAMS += $(BENCH_GC_PROGRAMS)
BENCHMARKS += bench-gc

# Expanded late, since `make deps` may have to install GLib first.
$(call flags,$(BENCH_GC)/gobject.c,$$$$(pkg-config --cflags gobject-2.0 | sed 's/-I/-isystem /g'))
$(call flags,$(BENCH_GC)/driver.c,-DBENCH_DIR='"$(abspath $(BUILD))/bench"')

$(BUILD)/bench/gc: $(call objects,$(BENCH_GC)/driver.c $(BENCH_GC)/plot.c)
$(BUILD)/bench/gc: private LOCAL_LIBS := -lm
$(BUILD)/bench/gc-binned: $(call objects,$(BENCH_GC)/binned.c) $(BUILD)/libbinned-objects.so
$(BUILD)/bench/gc-binned: private LOCAL_LIBS := -L$(BUILD) -lbinned-objects -lbinned \
	-Wl,-rpath,'$$ORIGIN/..'
$(BUILD)/bench/gc-boehm: $(call objects,$(BENCH_GC)/boehm.c)
$(BUILD)/bench/gc-boehm: private LOCAL_LIBS := -lgc
$(BUILD)/bench/gc-gobject: $(call objects,$(BENCH_GC)/gobject.c)
$(BUILD)/bench/gc-gobject: private LOCAL_LIBS := -lgobject-2.0 -lglib-2.0
$(BENCH_GC_PROGRAMS): $(call objects,$(BENCH_GC)/harness.c)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $(filter %.o,$^) $(LOCAL_LIBS) -o $@

bench-gc: $(BENCH_GC_PROGRAMS)
	@$(BUILD)/bench/gc $(GC_ARGS)
