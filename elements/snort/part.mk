# These elements exist where DPDK does: see lib/snort/part.mk, which adds them.
