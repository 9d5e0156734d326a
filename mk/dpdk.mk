# What the parts that need DPDK share.
have_dpdk := $(shell $(PKG_CONFIG) --path libdpdk 2>/dev/null)
dpdk_flags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libdpdk))
dpdk_libs = $(shell $(PKG_CONFIG) --libs libdpdk)
$(call optional,have_dpdk,ToSnort and FromChain with their kin and the C client,needs libdpdk-dev)

# The other end of the link, for the DAQ modules and the C client.
consumer_objects := $(call objects,$(call sources,lib/base/unix_socket.cc $(addprefix lib/io/snort/, \
	attachment.cc consumer.cc consumer_settings.cc packet_filter.cc posix.cc)))
