# The default host: the embedded runner.
all: weir

install: install-runner
install-runner: weir
	install -D -t '$(DESTDIR)$(bindir)' weir

uninstall: uninstall-runner
uninstall-runner:
	rm -f '$(DESTDIR)$(bindir)/weir'

.PHONY: install-runner uninstall-runner
