# Cross-builds the product and its tests, and runs those under qemu.
SOAKS += soak-aarch64 soak-aarch64-kernel
SOAK_PACKAGES += g++-aarch64-linux-gnu qemu-user-static qemu-system-arm cpio

ARM_BUILD := $(BUILD)/aarch64
ARM_ROOT := $(abspath $(ARM_BUILD))/root
ARM_LIBRARIES := libcriterion-dev libjansson-dev libdw-dev libseccomp-dev libjemalloc-dev libubsan1
ARM_PROGRAMS := linux-image-arm64 coreutils dash diffutils findutils g++ grep jq libc-bin mawk \
	mount perl procps sed util-linux
# With signed return addresses, as newer distributions build. Of the sanitizers, only this one
# bears qemu's layout of addresses.
ARM_FLAGS := -O2 -g -mbranch-protection=standard
ARM_SETTINGS := BUILD=$(ARM_BUILD) WERROR=-Werror CFLAGS='$(ARM_FLAGS)' CXXFLAGS='$(ARM_FLAGS)' \
	CC='aarch64-linux-gnu-gcc --sysroot=$(ARM_ROOT)' \
	CXX='aarch64-linux-gnu-g++ --sysroot=$(ARM_ROOT)' \
	SANITIZE_asan='-fsanitize=undefined -fno-sanitize-recover=all'
ARM_SUITES := allocator arena objects ownership profiler drop-in profiling profile-reader
ARM_PAGE_SIZES := 4096 16384 65536

$(ARM_BUILD)/root.ok: | $(DEPS_FIRST)
	tests/aarch64/unpack $(ARM_ROOT) $(ARM_LIBRARIES) && touch $@
$(ARM_BUILD)/system.ok: | $(DEPS_FIRST)
	tests/aarch64/unpack $(ARM_BUILD)/system $(ARM_LIBRARIES) $(ARM_PROGRAMS) && touch $@

.PHONY: soak-aarch64 soak-aarch64-kernel aarch64-programs emulated-programs
aarch64-programs: $(ARM_BUILD)/root.ok
	$(MAKE) $(ARM_SETTINGS) emulated-programs

# Expanded late, when every build.mk has added to the list.
emulated-programs:
	$(MAKE) all $(ARM_SUITES:%=$(BUILD)/tests/%) \
		$(filter-out %-races %-races-as-user $(BENCH_PROGRAMS),$(TEST_NEEDS))

# $(call tests_in,LISTS) is a pattern for the tests that those files name.
tests_in = ($(shell cd tests/aarch64 && grep -h '^[a-z]' $(1) | paste -sd'|'))
# $(call suites_run,PATTERN) is a script that runs those tests of each suite.
suites_run = for suite in $(ARM_SUITES); do echo $$suite; \
	$(ARM_BUILD)/tests/$$suite --filter "$(1)" || failed=1; done; exit $${failed:-0}

# Pointer authentication is on, with a cipher that is cheap to emulate.
soak-aarch64 soak-aarch64-kernel: export QEMU_CPU := max,sve=off,pauth-impdef=on

soak-aarch64: aarch64-programs
	failed=0; $(foreach size,$(ARM_PAGE_SIZES),echo "pages of $(size) bytes"; \
		MAKEFLAGS= tests/aarch64/emulate $(ARM_ROOT) $(size) sh -c '$(call suites_run,!$(call \
		tests_in,left_out on_a_kernel $(if $(filter-out 4096,$(size)),small_pages)))' || failed=1;) \
	exit $$failed

soak-aarch64-kernel: aarch64-programs $(ARM_BUILD)/system.ok
	tests/aarch64/boot $(ARM_BUILD)/system '$(call suites_run,@$(call tests_in,on_a_kernel))' \
		$(abspath $(FOLDERS) $(addprefix $(ARM_BUILD)/,binned lib* obj tests root))
