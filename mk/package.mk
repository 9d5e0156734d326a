# The FastClick package: weir.uo, its element map and its manual pages.
#
# It takes FastClick's flags and tools but not its pkg-Makefile, which would search the tree for
# elements, find the runner's stand-ins for stock ones, and miss changes to headers.
-include $(clickbuild_prefix)/share/click/config.mk
-include $(clickbuild_prefix)/share/click/pkg-config.mk

buildtool := $(clickbuild_bindir)/click-buildtool -C $(clickbuild_prefix)
elem2man := $(clickbuild_bindir)/click-elem2man --no-gzip -P weir \
	-e $(clickbuild_datadir)/elementmap.xml
package_objects := $(call unity_objects,package,$(element_sources)) package/main.o

# `Packet`'s layout follows the installation's options, so -MD tracks its headers too.
# Click's macro `assume` would rewrite a function of that name in fmt, so fmt is read first.
click_flags = -DCLICK_USERLEVEL $(CLICKDEFS) $(CLICKCPPFLAGS) \
	$(patsubst -I%,-isystem %,$(CLICK_DPDK_CFLAGS) $(CLICKINCLUDES)) $(CLICKCXXFLAGS)
PACKAGE_COMPILE = $(COMPILE) -std=gnu++17 $(click_flags) -include fmt/format.h -MD -MP -c $< -o $@
# For the same reason, an outside package fits only a FastClick with the same options.
this_click := fastclick_$(call digest,$(wildcard $(clickbuild_includedir)/click/config*.h))

run_graph = click conf/\1.click

all: package/weir.uo package/elementmap-weir.xml

package/%.o: $(srcdir)/%.cc Makefile | generated/weir/version.hh
	@mkdir -p $(@D)
	$(call quiet,CXX,$<) $(PACKAGE_COMPILE)
package/%.o: package/%.cc Makefile | generated/weir/version.hh
	$(call quiet,CXX,$*) $(PACKAGE_COMPILE) $(UNITY_FLAGS)

# findelem silently leaves out a file whose ELEMENT_REQUIRES is unmet, so count what it keeps.
package/elements.conf: $(element_sources) $(wildcard $(element_sources:.cc=.hh)) \
		$(call folders,$(element_sources)) Makefile
	@mkdir -p $(@D)
	$(call quiet,FINDELEM,$@) printf '%s\n' $(element_sources) | \
		$(buildtool) findelem -r userlevel -r weir -P > $@
	@for source in $(element_sources); do grep -qF $$source $@ || { \
		echo "$$source: exports nothing, or requires what this FastClick lacks" >&2; exit 1; }; done

package/main.cc: package/elements.conf
	$(call quiet,ELEM2PACKAGE,$@) $(buildtool) elem2package weir < $< > $@

package/main.o: INCLUDES += -I. -w
package/main.o: package/main.cc
	$(call quiet,CXX,$<) $(PACKAGE_COMPILE)

# Packages share one namespace with their host: keep the calls between our own functions ours.
package/weir.uo: LDFLAGS += $(CLICKLDMODULEFLAGS) -Wl,-Bsymbolic-functions
package/weir.uo: $(package_objects) libweir.a generated/weir/version.hh
	$(call link,$(call exporting,$(this_click),init_module))

# click-mkelemmap passes ports and processing on only from classes that have a class_name. So each
# base class is shown to it with a made-up one, and its entry is taken out again.
package/bases.hh: package/elements.conf
	@for header in $$(grep -L 'class_name' $(wildcard $(element_sources:.cc=.hh) \
			$(srcdir)/elements/base/chainhead.hh)); do \
		sed -nE -e 's/^class (\w+) : public .*\{/&\n class_name() { return "WeirBase\1"; }/p' \
			-e '/(port_count|processing)\(\) const/p' $$header; done > $@

package/elementmap-weir.xml: package/elements.conf package/bases.hh
	$(call quiet,MKELEMMAP,$@) { cat $<; echo package/bases.hh; } | \
		perl -X $(clickbuild_bindir)/click-mkelemmap -r weir -t userlevel -s "$$PWD" | \
		grep -v WeirBase > $@

install: install-package
install-package: package/weir.uo package/elementmap-weir.xml
	install -D -m 644 -t '$(DESTDIR)$(libdir)' package/weir.uo
	install -D -m 644 -t '$(DESTDIR)$(datadir)/click' package/elementmap-weir.xml
	install -d '$(DESTDIR)$(mandir)'
	$(elem2man) -m '$(DESTDIR)$(mandir)' package/elementmap-weir.xml
	$(call install_pc,weir-fastclick,Elements for FastClick with Weir,, \
		$(click_flags) -include click/config.h -DWEIR_HOST=$(this_click), \
		$(CLICKLDMODULEFLAGS),packagedir=$${libdir})

uninstall: uninstall-package
uninstall-package: package/elementmap-weir.xml
	$(elem2man) -m '$(DESTDIR)$(mandir)' -u $<
	rm -f '$(DESTDIR)$(libdir)/weir.uo' '$(DESTDIR)$(datadir)/click/elementmap-weir.xml' \
		'$(DESTDIR)$(libdir)/pkgconfig/weir-fastclick.pc'

-include $(package_objects:.o=.d)

.PHONY: install-package uninstall-package
