# Both ends of the Snort link, where DPDK is installed. Only these files get DPDK's flags.
ifneq ($(have_dpdk),)
engine_sources += $(call sources,lib/io/snort/*.cc)
element_sources += $(call sources,elements/snort/*.cc)
test_sources += $(call sources,tests/unit/snort/*.cc)
LIBS += $(dpdk_libs)

$(foreach folder,lib/io/snort tests/unit/snort,$(call built_from,$(folder))): \
	INCLUDES += $(dpdk_flags)
endif
