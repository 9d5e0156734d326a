# The protocol stacks that come with Weir, as layers/NAME.so, and the command that compiles others.
compiler_sources := $(call sources,python/weir_layers/*.py python/weir_layers/*/*.py \
	python/weir_layers/protocols/*.hh)
stacks := $(basename $(notdir $(call sources,python/weir_layers/stacks/[a-z]*.py)))
stack_modules := $(stacks:%=layers/%.so)

weir_layers = PYTHONPATH='$(srcdir)/python' CXX='$(CXX)' CXXFLAGS='$(CPPFLAGS) $(CXXFLAGS)' \
	LDFLAGS='$(LDFLAGS)' WEIR_CFLAGS='-I$(srcdir)/include -Igenerated' python3 -B -m weir_layers

layers/%.so: $(compiler_sources) generated/weir/version.hh
	@mkdir -p $(@D)
	$(call quiet,LAYERS,$@) $(weir_layers) build $* --output $@

all: $(stack_modules)

# The language is private to its command, so it is in no Python's way. pip installs it for others.
install: install-layers
install-layers: $(stack_modules)
	$(if $^,install -D -m 644 -t '$(DESTDIR)$(libdir)/weir/layers' $^)
	$(call install_tree,python/weir_layers,$(shared)/python/weir_layers)
	sed -e 's|@python@|$(call replacement,$(call from_bindir,$(shared)/python))|' \
		-e 's|@include@|$(call replacement,$(call from_bindir,$(includedir)))|' \
		$(srcdir)/python/weir-layers.in | install -D /dev/stdin '$(DESTDIR)$(bindir)/weir-layers'
	$(call install_page,weir-layers)

uninstall: uninstall-layers
uninstall-layers:
	rm -rf '$(DESTDIR)$(libdir)/weir/layers'
	rm -f '$(DESTDIR)$(bindir)/weir-layers' '$(DESTDIR)$(mandir)/man1/weir-layers.1'

.PHONY: install-layers uninstall-layers
