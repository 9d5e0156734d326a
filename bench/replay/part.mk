# `make bench-replay`: the sender of the live benchmark.
other_sources += $(srcdir)/bench/replay/main.cc $(srcdir)/bench/replay/xdp_sender.cc

bench-replay: obj/bench/replay/main.o obj/bench/replay/xdp_sender.o libweir.a
	$(call link)
