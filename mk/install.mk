# What either host installs besides itself: weir-join, the graphs, their data and the manual.
# Also `dist`.
shared := $(datadir)/weir

# $(call replacement,TEXT): TEXT for the right-hand side of sed's s|||.
replacement = $(subst |,\|,$(subst &,\&,$(subst \,\\,$(1))))
# A graph names its usage and its default files as they are in the source tree.
relocate = sed -E -e 's|scripts/run conf/([-_a-z0-9]+)\.click|$(run_graph)|' \
	-e 's|([- ("=])conf/|\1$(call replacement,$(shared))/|g' \
	-e 's|([- ("=])examples/|\1$(call replacement,$(shared))/examples/|g' \
	-e 's|build/daq2|$(call replacement,$(DAQ2_DIR))|'

# $(call install_tree,FOLDER,DESTINATION): all but what builds leave behind, and the scripts that
# make captures, which need the tests.
install_tree = (cd $(srcdir)/$(1) && \
	find . -type f ! -name '*.[su]o' ! -name '*.pyc' ! -name 'make_*.py' -print0 | \
	xargs -0 -I{} install -D -m 644 {} '$(call absolute,$(DESTDIR)$(2))/{}')
absolute = $(if $(filter /%,$(firstword $(1))),,$(CURDIR)/)$(1)

# $(call install_page,COMMAND)
install_page = sed $(foreach name,shared libdir docdir, \
	-e 's|@$(name)@|$(call replacement,$($(name)))|') $(srcdir)/man/$(1).1 | \
	install -D -m 644 /dev/stdin '$(DESTDIR)$(mandir)/man1/$(1).1'

install: install-data
install-data:
	$(call install_tree,conf,$(shared))
	$(call install_tree,examples,$(shared)/examples)
	for graph in $(notdir $(call sources,conf/*.click)); do \
		$(relocate) $(srcdir)/conf/$$graph > '$(DESTDIR)$(shared)'/$$graph || exit; done
	$(call install_tree,docs,$(docdir)/docs)
	install -m 644 -t '$(DESTDIR)$(docdir)' $(srcdir)/README.md $(srcdir)/CHANGELOG.md

install: install-join
install-join: weir-join
	install -D -t '$(DESTDIR)$(bindir)' weir-join
	$(call install_page,weir-join)

uninstall: uninstall-data uninstall-join
uninstall-join:
	rm -f '$(DESTDIR)$(bindir)/weir-join' '$(DESTDIR)$(mandir)/man1/weir-join.1'
uninstall-data:
	rm -rf '$(DESTDIR)$(shared)' '$(DESTDIR)$(docdir)/docs' '$(DESTDIR)$(docdir)/README.md' \
		'$(DESTDIR)$(docdir)/CHANGELOG.md'

dist:
	@test -e $(srcdir)/.git || { echo 'make dist needs a git checkout' >&2; exit 1; }
	@git -C $(srcdir) diff --quiet HEAD || echo 'warning: leaving out uncommitted changes' >&2
	git -C $(srcdir) archive --format=tar.gz --prefix=weir-$(version)/ HEAD > weir-$(version).tar.gz

.PHONY: install-data install-join uninstall-data uninstall-join dist
