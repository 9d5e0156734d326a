# The programs of the Snort link's benchmark: `make bench-snort`, where DPDK and libdaq 2 are.
bench-snort: bench-link bench-daq/daq_memory.so daq2
bench-link: obj/bench/snort/round_trip.o libweir.a
	$(call link)
bench-daq/daq_memory.so: LIBS =
bench-daq/daq_memory.so: obj/bench/snort/daq_memory.o
	@mkdir -p $(@D)
	$(call link,-shared)
$(call built_from,bench/snort): INCLUDES += $(dpdk_flags) -Wno-missing-field-initializers

clean: clean-bench-snort
clean-bench-snort:
	rm -rf bench-link bench-daq

.PHONY: bench-snort clean-bench-snort
