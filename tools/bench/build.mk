# A part's build.mk adds to BENCHMARKS the phony target that runs its benchmark, and to
# BENCH_PROGRAMS what that target needs built.
BENCHMARKS :=
BENCH_PROGRAMS :=

include $(wildcard tools/bench/*/build.mk)

# So that a change which breaks a benchmark's build fails the tests.
TEST_NEEDS += $(BENCH_PROGRAMS)

# One after another, and after all compiling: anything that runs beside a benchmark disturbs it.
.PHONY: bench $(BENCHMARKS)
bench: all $(BENCH_PROGRAMS)
	@set -e; for benchmark in $(BENCHMARKS); do $(MAKE) $$benchmark; done
