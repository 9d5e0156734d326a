# libweir-chain, the C client of a chain, where DPDK's headers are. Nothing of DPDK is linked into it.
chain_soname := libweir-chain.so.1

ifneq ($(have_dpdk),)
other_sources += $(call sources,chain-client/*.cc)
all: $(chain_soname)
$(chain_soname): LIBS = -lpcap
$(chain_soname): $(call objects,$(call sources,chain-client/chain.cc lib/io/snort/chain_reader.cc \
		lib/engine/core/names.cc)) $(consumer_objects)
	$(call link,-shared -Xlinker -soname=$@ -Xlinker -zdefs \
		-Xlinker --version-script=$(srcdir)/chain-client/exports.map)

install: install-chain-client
install-chain-client: $(chain_soname)
	install -D -m 644 -t '$(DESTDIR)$(libdir)' $<
	ln -sf $< '$(DESTDIR)$(libdir)/libweir-chain.so'
	install -D -m 644 -t '$(DESTDIR)$(includedir)/weir' $(srcdir)/chain-client/chain.h
	$(call install_pc,weir-chain,A function behind a ToSnort of Weir,,,-L"$${libdir}" -lweir-chain)
uninstall: uninstall-chain-client
uninstall-chain-client:
	rm -f '$(DESTDIR)$(libdir)'/libweir-chain.so* '$(DESTDIR)$(libdir)/pkgconfig/weir-chain.pc'
endif

clean: clean-chain-client
clean-chain-client:
	rm -f $(chain_soname)

.PHONY: install-chain-client uninstall-chain-client clean-chain-client
