# The long tests. Any build.mk, whenever it is included, may add with += to
#   SOAKS          phony targets, which `make soak` runs one after another
#   SOAK_PACKAGES  Debian packages that only they need
# Their programs go in TEST_NEEDS, so that `make test` keeps them compiling.
.PHONY: soak
soak: | $(DEPS_FIRST)
	@failed=; for goal in $(SOAKS); do \
		echo "$$goal"; $(MAKE) $$goal || failed="$$failed $$goal"; \
	done; [ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }
