# The protocol stacks that come with Weir: layers/NAME.so from each description.
compiler_sources := $(call sources,python/weir_layers/*.py python/weir_layers/*/*.py \
	python/weir_layers/protocols/*.hh)
stacks := $(basename $(notdir $(call sources,python/weir_layers/stacks/[a-z]*.py)))
stack_modules := $(stacks:%=layers/%.so)

weir_layers = PYTHONPATH='$(srcdir)/python' CXX='$(CXX)' CXXFLAGS='$(CPPFLAGS) $(CXXFLAGS)' \
	LDFLAGS='$(LDFLAGS)' WEIR_CFLAGS='-I$(srcdir)/include -Igenerated' python3 -B -m weir_layers

layers/%.so: $(compiler_sources) generated/weir/version.hh
	@mkdir -p $(@D)
	$(call quiet,LAYERS,$@) $(weir_layers) build $* --output $@

install: install-layers
install-layers: $(stack_modules)
	install -D -m 644 -t '$(DESTDIR)$(libdir)/weir/layers' $(stack_modules)

uninstall: uninstall-layers
uninstall-layers:
	rm -rf '$(DESTDIR)$(libdir)/weir/layers'

.PHONY: install-layers uninstall-layers
