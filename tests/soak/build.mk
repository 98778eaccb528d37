# The long tests. Any build.mk, whenever it is included, may add with += to
#   SOAKS          phony targets, which `make soak` runs one after another
#   SOAK_PACKAGES  Debian packages that only they need
# Their programs go in TEST_NEEDS, so that `make test` keeps them compiling.
.PHONY: soak
soak: | $(DEPS_FIRST)
	@failed=; for goal in $(SOAKS); do \
		echo "$$goal"; $(MAKE) $$goal || failed="$$failed $$goal"; \
	done; [ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }

SOAK_DIR := $(BUILD)/tests/soak

# Everything at once, for SOAK_SECONDS. `make test` has a short run.
SOAKS += soak-mixed
SOAK_SECONDS ?= 600
$(call suite,mixed,tests/soak/mixed_test.c)
TEST_NEEDS += $(SOAK_DIR)/mixed
$(SOAK_DIR)/mixed: $(call objects,$(wildcard tests/soak/mixed/*.c) tests/allocator/model.c \
		tests/gc/model.c) $(OPEN_PRODUCT)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -o $@

.PHONY: soak-mixed
soak-mixed: $(SOAK_DIR)/mixed
	cd $(SOAK_DIR) && ./mixed $(SOAK_SECONDS) $(SEED)

# Software that we did not write. FILTER picks tests, as in `make soak-programs FILTER='python/*'`.
SOAKS += soak-programs
SOAK_PACKAGES += libpython3.11-testsuite stress-ng postgresql-15 openssh-client libwrap0 man-db \
	manpages-dev nodejs default-jdk-headless rustc chromium iproute2 procps
TEST_NEEDS += $(SOAK_DIR)/programs
$(SOAK_DIR)/programs: $(call objects,$(wildcard tests/soak/programs/*.c tests/support/*.c) \
		tests/shim/subject.c)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -lcriterion -o $@

# Unpacked, because installing it would open the machine to logins.
$(SOAK_DIR)/sshd: | $(DEPS_FIRST)
	mkdir -p $(@D) && cd $(@D) && apt-get download -qq openssh-server && \
		dpkg-deb --fsys-tarfile openssh-server_*.deb | tar -xm --strip-components=3 ./usr/sbin/sshd
	rm $(@D)/openssh-server_*.deb

.PHONY: soak-programs
soak-programs: all $(SOAK_DIR)/programs $(SOAK_DIR)/sshd
	MAKEFLAGS= tests/soak/apart $(SOAK_DIR)/programs --jobs 1 --filter '$(or $(FILTER),*)'
