# The public C++ interface: its headers, its pkg-config files, and the stamp that ties an outside
# package to one host and to these very headers.
engine_headers := $(call sources,include/weir/*.hh)
element_headers := $(call sources,$(addprefix elements/base/, \
	annotations.hh eventelement.hh package.hh perengine.hh support.hh))
runner_headers := $(call sources,runner/include/click/*.h* runner/include/click/*/*.hh)
public_headers := $(engine_headers) $(element_headers) $(runner_headers)

digest = $(shell cat $(1) </dev/null | sha256sum | cut -c1-8)
interface := $(call digest,$(public_headers))

# $(call exporting,HOST,SYMBOL): link flags that show the whole engine to packages, and define the
# name that elements/base/package.hh makes them ask for.
exporting = -Wl,--export-dynamic,--defsym=built_for_weir_$(version)_$(interface)_in_$(1)=$(2)
weir package/weir.uo: archives = -Wl,--whole-archive libweir.a -Wl,--no-whole-archive

generated/weir/version.hh: $(public_headers) Makefile
	@mkdir -p $(@D) && ln -sfnr $(srcdir)/elements/base $(@D)/click
	@printf '%s\n' '#pragma once' '#define WEIR_VERSION "$(version)"' \
		'/// A digest of the public headers.' '#define WEIR_INTERFACE "$(interface)"' > $@

# The examples see only what is installed.
example_stamps := $(patsubst $(srcdir)/%.cc,tidy.d/%.ok,$(call sources,examples/*/*.cc))
$(example_stamps): INCLUDES = -I$(srcdir)/include -Igenerated -I$(srcdir)/runner/include \
	-DWEIR_HOST=runner

# $(call install_pc,NAME,DESCRIPTION,REQUIRES,CFLAGS,LIBS,VARIABLE)
define install_pc
install -d '$(DESTDIR)$(libdir)/pkgconfig'
printf '%s\n' 'libdir=$(libdir)' 'includedir=$(includedir)' '$(strip $(6))' '' 'Name: $(1)' \
	'Description: $(strip $(2))' 'Version: $(version)' 'Requires: $(strip $(3))' \
	'Cflags: -I"$${includedir}" $(strip $(4))' 'Libs: $(strip $(5))' \
	| install -m 644 /dev/stdin '$(DESTDIR)$(libdir)/pkgconfig/$(1).pc'
endef

install: install-interface
install-interface: libweir.a generated/weir/version.hh
	install -D -m 644 -t '$(DESTDIR)$(libdir)' libweir.a
	install -D -m 644 -t '$(DESTDIR)$(includedir)/weir' $(engine_headers) generated/weir/version.hh
	install -D -m 644 -t '$(DESTDIR)$(includedir)/weir/click' $(element_headers)
	$(call install_pc,weir,The flow engine of Weir,fmt libcrypto libxxhash,,-L"$${libdir}" -lweir)

uninstall: uninstall-interface
uninstall-interface:
	rm -rf '$(DESTDIR)$(includedir)/weir'
	rm -f '$(DESTDIR)$(libdir)/libweir.a' '$(DESTDIR)$(libdir)/pkgconfig/weir.pc'

.PHONY: install-interface uninstall-interface
