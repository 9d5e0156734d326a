# Only DPDK's headers are needed: its functions are the host's, if the host has any.
ifneq ($(have_dpdk),)
engine_sources += $(srcdir)/lib/io/dpdk/symmetric_rss.cc
$(call built_from,lib/io/dpdk): INCLUDES += $(dpdk_flags)
test_sources += $(call sources,tests/unit/dpdk/*.cc)
$(call built_from,tests/unit/dpdk): INCLUDES += $(dpdk_flags)
else
engine_sources += $(srcdir)/lib/io/dpdk/without_dpdk.cc
endif
