# Installing, and the packages that are made by installing.
.PHONY: install install-libraries install-command uninstall package

TO_BIN = '$(DESTDIR)$(BINDIR)'
TO_LIB = '$(DESTDIR)$(LIBDIR)'
TO_INCLUDE = '$(DESTDIR)$(INCLUDEDIR)'
TO_MANUAL = '$(DESTDIR)$(MANDIR)'/man1
TO_CMAKE = $(TO_LIB)/cmake/Binned
# The meter is the command's own, and not for linking.
TO_PRIVATE = $(TO_LIB)/binned

TEMPLATE_FILL = sed -e 's|@VERSION@|$(VERSION)|g; s|@SOVERSION@|$(SOVERSION)|g' \
	-e 's|@LIBDIR@|$(LIBDIR)|g; s|@INCLUDEDIR@|$(INCLUDEDIR)|g' \
	-e 's|@INCLUDEDIR_FROM_LIBDIR@|$(call path_between,$(LIBDIR),$(INCLUDEDIR))|g'

install: install-libraries install-command

install-libraries: libraries
	install -d $(TO_LIB)/pkgconfig $(TO_CMAKE) $(TO_INCLUDE)
	install -m 644 $(ARCHIVES:%=$(BUILD)/lib%.a) $(TO_LIB)
	umask 022; cp -R --no-preserve=mode $(wildcard */include/binned) $(TO_INCLUDE)
	set -e; umask 022; for name in $(LIBRARIES); do \
		install $(BUILD)/lib$$name.so.$(VERSION) $(TO_LIB); \
		ln -sf lib$$name.so.$(VERSION) $(TO_LIB)/lib$$name.so.$(SOVERSION); \
		ln -sf lib$$name.so.$(VERSION) $(TO_LIB)/lib$$name.so; \
		$(TEMPLATE_FILL) -e '/dir=/s/ /\\ /g' */$$name.pc.in > $(TO_LIB)/pkgconfig/$$name.pc; \
	done
	set -e; umask 022; for name in BinnedConfig.cmake BinnedConfigVersion.cmake; do \
		$(TEMPLATE_FILL) tools/package/$$name.in > $(TO_CMAKE)/$$name; \
	done

# The manual page comes from --help, so a cross build names an EMULATOR that runs the command.
install-command: all
	install -D -t $(TO_BIN) $(COMMANDS)
	install -D -t $(TO_PRIVATE) $(METER)
	install -d $(TO_MANUAL)
	umask 022; awk -v binned='$(EMULATOR) $(BUILD)/binned' -f tools/package/manual.awk \
		tools/package/binned.1.in > $(TO_MANUAL)/binned.1

uninstall:
	rm -f $(TO_BIN)/binned $(TO_MANUAL)/binned.1 $(TO_PRIVATE)/$(notdir $(METER)) \
		$(ARCHIVES:%=$(TO_LIB)/lib%.a) $(LIBRARIES:%=$(TO_LIB)/pkgconfig/%.pc) \
		$(foreach end,so so.$(SOVERSION) so.$(VERSION),$(LIBRARIES:%=$(TO_LIB)/lib%.$(end)))
	rm -rf $(TO_INCLUDE)/binned $(TO_CMAKE)
	rm -df $(TO_PRIVATE)

# A .deb must name whoever answers for it, and that is whoever builds it.
MAINTAINER ?= $(shell id -un) <$(shell id -un)@localhost>
PACKAGING_PACKAGES := build-essential debhelper
SOURCE_NAME := binned-$(VERSION)
SOURCE_ARCHIVE := $(BUILD)/$(SOURCE_NAME).tar.gz
DEB_TREE := $(BUILD)/package/$(SOURCE_NAME)

# The .deb is built from the archive, which shows that the archive lacks nothing.
package: | $(DEPS_FIRST)
	rm -rf $(BUILD)/package && mkdir -p $(BUILD)/package
	tar -czf $(SOURCE_ARCHIVE) --transform='s|^|$(SOURCE_NAME)/|S' --sort=name --owner=0 --group=0 \
		--numeric-owner --mode=u+w,go=rX $(FOLDERS) Makefile *.md .ci .clang-* .gitignore
	tar -xzf $(SOURCE_ARCHIVE) -C $(BUILD)/package
	cp -R tools/package/debian $(DEB_TREE)
	sed -i '1a Maintainer: $(MAINTAINER)' $(DEB_TREE)/debian/control
	printf 'binned (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
		$(VERSION) '$(MAINTAINER)' "$$(date -R)" > $(DEB_TREE)/debian/changelog
	cd $(DEB_TREE) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign > ../log 2>&1 \
		|| { cat ../log; exit 1; }
	mv $(BUILD)/package/*deb $(BUILD)
	ls $(SOURCE_ARCHIVE) $(BUILD)/binned*_$(VERSION)_*deb
