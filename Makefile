# Forwards to build/, which ./configure sets up. The rules are in Makefile.in.
goals := $(or $(MAKECMDGOALS),all)

$(goals): forward
	@:

forward:
	@test -f build/Makefile || { echo 'Run ./configure first.' >&2; exit 1; }
	@$(MAKE) --no-print-directory -C build $(goals)

.PHONY: $(goals) forward
