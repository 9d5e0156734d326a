# `make bench-replay`: the sender of the live benchmark.
other_sources += $(srcdir)/bench/replay/main.cc

bench-replay: obj/bench/replay/main.o libweir.a
	$(call link)
