# weir-delegate, and the library that it preloads into a program.
delegate_sources := $(call sources,delegate/*.cc)
library_sources := $(call sources,delegate/library/*.cc)
other_sources += $(delegate_sources) $(library_sources)

all: weir-delegate
weir-delegate: $(call objects,$(delegate_sources)) libweir.a | libweir-delegate.so
	$(call link)

# The library runs inside other people's programs. So it has no sanitizer, which they would lack, and
# its own hidden copy of the C++ library, which cannot clash with theirs.
preloaded_objects := $(patsubst $(srcdir)/%.cc,obj/preloaded/%.o,$(library_sources) $(call sources, \
	delegate/settings.cc lib/base/unix_socket.cc $(addprefix lib/proxy/delegation/, \
	module_link.cc protocol.cc)))
unsanitized = $(filter-out -fsanitize% -fno-sanitize% -static-lib%san,$(1))
obj/preloaded/%.o: $(srcdir)/%.cc Makefile
	@mkdir -p $(@D)
	$(call quiet,CXX,$<) $(call unsanitized,$(COMPILE)) -ffunction-sections -MMD -MP -c $< -o $@
libweir-delegate.so: $(preloaded_objects) $(srcdir)/delegate/library/exports.map
	$(call quiet,LINK,$@) $(call unsanitized,$(CXX) $(CXXFLAGS) $(LDFLAGS)) -shared -static-libstdc++ \
		-Wl,--as-needed,--gc-sections,--version-script=$(filter %.map,$^) -o $@.new \
		$(filter %.o,$^) && mv $@.new $@
-include $(preloaded_objects:.o=.d)

install: install-delegate
install-delegate: weir-delegate
	install -D -t '$(DESTDIR)$(bindir)' weir-delegate
	install -D -m 644 -t '$(DESTDIR)$(libdir)/weir' libweir-delegate.so
	$(call install_page,weir-delegate)

uninstall: uninstall-delegate
uninstall-delegate:
	rm -f '$(DESTDIR)$(bindir)/weir-delegate' '$(DESTDIR)$(libdir)/weir/libweir-delegate.so' \
		'$(DESTDIR)$(mandir)/man1/weir-delegate.1'

clean: clean-delegate
clean-delegate:
	rm -f weir-delegate libweir-delegate.so

.PHONY: install-delegate uninstall-delegate clean-delegate
