# `make bench-events`: what subscriptions cost.
other_sources += $(srcdir)/bench/events/main.cc

bench-events: obj/bench/events/main.o libweir.a
	$(call link)
