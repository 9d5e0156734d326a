# The default host: the embedded runner.
#
#   SYSTEMD_DIR  where `install` puts the units
SYSTEMD_DIR = $(prefix)/lib/systemd/system
units := $(notdir $(call sources,systemd/*.service))
run_graph = weir \1

all: weir

install: install-runner install-manual install-units
install-runner: weir
	install -D -t '$(DESTDIR)$(bindir)' weir
	for header in $(runner_headers); do install -D -m 644 $$header \
		'$(DESTDIR)$(includedir)/weir/runner'/$${header#$(srcdir)/runner/include/} || exit; done
	$(call install_pc,weir-runner,Elements for the runner of Weir,, \
		-I"$${includedir}/weir/runner" -DWEIR_HOST=runner,-shared,packagedir=$${libdir}/weir)

install-manual:
	$(call install_page,weir)
	install -d '$(DESTDIR)$(mandir)/man7'
	umask 022 && $(srcdir)/scripts/reference --man '$(DESTDIR)$(mandir)/man7'

# A unit is written for the Debian package's folders.
install-units:
	for unit in $(units); do sed -e 's|/usr/bin/weir|$(call replacement,$(bindir))/weir|' \
		-e 's|/usr/share/weir|$(call replacement,$(shared))|' $(srcdir)/systemd/$$unit | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(SYSTEMD_DIR)'/$$unit || exit; done
	$(if $(units),install -D -m 644 -t '$(DESTDIR)$(shared)' $(srcdir)/systemd/weir.logrotate)

uninstall: uninstall-runner
uninstall-runner:
	rm -f '$(DESTDIR)$(bindir)/weir' '$(DESTDIR)$(libdir)/pkgconfig/weir-runner.pc' \
		'$(DESTDIR)$(mandir)/man1/weir.1' '$(DESTDIR)$(mandir)/man7'/*.7weir \
		$(foreach unit,$(units),'$(DESTDIR)$(SYSTEMD_DIR)/$(unit)')

.PHONY: install-runner install-manual install-units uninstall-runner
