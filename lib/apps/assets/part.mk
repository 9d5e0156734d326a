# The default signatures are compiled in, so that a graph finds them wherever it runs.
engine_sources += $(call sources,lib/apps/assets/*.cc)

separate_sources += $(srcdir)/lib/apps/assets/default_signatures.cc
$(call made_from,$(srcdir)/lib/apps/assets/default_signatures.cc): generated/assets.sig.inc
generated/assets.sig.inc: $(srcdir)/conf/assets.sig
	@mkdir -p $(@D)
	$(call quiet,QUOTE,$<) { printf 'R"signatures('; cat $<; echo ')signatures"'; } > $@

install: install-signatures
install-signatures:
	install -D -m 644 -t '$(DESTDIR)$(datadir)/weir' $(srcdir)/conf/assets.sig

.PHONY: install-signatures
