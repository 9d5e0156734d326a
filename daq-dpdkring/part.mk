# The DAQ modules and their clients, where DPDK's headers and that version of libdaq are installed.
#
#   daq2, daq3          the module in a folder of that name, and daq2-client or daq3-client
#   DAQ2_DIR, DAQ3_DIR  where `install` puts the modules, which share a name
# Only libdaq 2 has this script, and only libdaq 3 a pkg-config file.
have_daq2 := $(and $(have_dpdk),$(shell command -v daq-modules-config))
least_daq3 := 3.0.16
have_daq3 := $(and $(have_dpdk),$(shell $(PKG_CONFIG) --exists 'libdaq >= $(least_daq3)' && echo yes))
daq3_libdir = $(shell $(PKG_CONFIG) --variable=libdir libdaq)
daq3_flags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libdaq))
daq3_found = $(shell $(PKG_CONFIG) --modversion libdaq 2>/dev/null)
daq2_needs = needs libdpdk-dev and libdaq-dev
daq3_needs = needs libdpdk-dev, and libdaq $(least_daq3) or later on PKG_CONFIG_PATH$(if \
	$(daq3_found), (found $(daq3_found)))
$(call optional,have_daq2,the DAQ module for Snort 2.9,$(daq2_needs))
$(call optional,have_daq3,the DAQ module for Snort 3,$(daq3_needs))
DAQ2_DIR = $(libdir)/daq
DAQ3_DIR = $(libdir)/daq3

in_daq = $(addprefix $(srcdir)/daq-dpdkring/,$(1))
client_sources := $(call in_daq,client/main.cc client/options.cc)
daq3_sources := $(call in_daq,daq3.cc daq3_message.cc)

# Both versions have a daq.h and a daq_common.h, and the compiler looks in /usr/local before /usr. So
# links to libdaq 2's headers are gathered in a folder that comes first.
daq2_users := $(call made_from,$(call in_daq,daq2.cc client/driver2.cc) \
	$(call sources,bench/snort/daq_memory.cc))
$(daq2_users): INCLUDES += -isystem generated/daq2
$(daq2_users): | generated/daq2
generated/daq2:
	@mkdir -p $@ && ln -sf $(dir $(have_daq2))../include/daq*.h $@

$(call built_from,daq-dpdkring): INCLUDES += $(dpdk_flags) -fvisibility=hidden
$(foreach file,daq3 daq3_message client/driver3, \
	obj/daq-dpdkring/$(file).o tidy.d/daq-dpdkring/$(file).ok): INCLUDES += $(daq3_flags)

# A module's table starts with constants, and gets its functions by name.
$(call built_from,daq-dpdkring): INCLUDES += -Wno-missing-field-initializers

# Nothing of DPDK is linked into Snort.
daq%/daq_dpdkring.so: LIBS = -lpcap
daq%-client: LIBS = -lfmt

ifneq ($(have_daq2),)
other_sources += $(client_sources) \
	$(call in_daq,daq2.cc client/driver2.cc) $(call sources,bench/snort/*.cc)
all: daq2
daq2: daq2/daq_dpdkring.so daq2-client
daq2/daq_dpdkring.so: obj/daq-dpdkring/daq2.o $(consumer_objects)
	@mkdir -p $(@D)
	$(call link,-shared -Xlinker --version-script=$(srcdir)/daq-dpdkring/exports.map)
daq2-client: $(call objects,$(client_sources)) obj/daq-dpdkring/client/driver2.o
	$(call link,-L$(dir $(have_daq2))../lib -l:libdaq.so.2)

install: install-daq2
install-daq2: daq2/daq_dpdkring.so
	install -D -m 644 -t '$(DESTDIR)$(DAQ2_DIR)' $<
uninstall: uninstall-daq2
uninstall-daq2:
	rm -f '$(DESTDIR)$(DAQ2_DIR)/daq_dpdkring.so'
else
daq2:
	@echo 'the DAQ 2 module $(daq2_needs)' >&2; exit 1
endif

ifneq ($(have_daq3),)
other_sources += $(daq3_sources) $(call in_daq,client/driver3.cc)
all: daq3
daq3: daq3/daq_dpdkring.so daq3-client
daq3/daq_dpdkring.so: $(call objects,$(daq3_sources)) $(consumer_objects)
	@mkdir -p $(@D)
	$(call link,-shared -Xlinker --version-script=$(srcdir)/daq-dpdkring/exports.map)
daq3-client: $(call objects,$(client_sources)) obj/daq-dpdkring/client/driver3.o
	$(call link,-L$(daq3_libdir) -Xlinker -rpath=$(daq3_libdir) -ldaq)

install: install-daq3
install-daq3: daq3/daq_dpdkring.so
	install -D -m 644 -t '$(DESTDIR)$(DAQ3_DIR)' $<
uninstall: uninstall-daq3
uninstall-daq3:
	rm -f '$(DESTDIR)$(DAQ3_DIR)/daq_dpdkring.so'
else
daq3:
	@echo 'the DAQ 3 module $(daq3_needs)' >&2; exit 1
endif

clean: clean-daq
clean-daq:
	rm -rf daq2 daq3 daq2-client daq3-client

.PHONY: daq2 daq3 install-daq2 install-daq3 uninstall-daq2 uninstall-daq3 clean-daq
