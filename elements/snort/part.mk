# These elements exist where DPDK does: see lib/io/snort/part.mk, which adds them.
