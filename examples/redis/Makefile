# `make` builds for the runner, and `make WEIR=weir-fastclick` for FastClick.
WEIR = weir-runner
CXXFLAGS = -O2 -Wall -Wextra

$(WEIR)/redis.uo: redis.cc $(shell pkg-config --variable=includedir $(WEIR))/weir/version.hh
	mkdir -p $(@D)
	$(CXX) -std=gnu++17 -fPIC $(CXXFLAGS) $< -o $@ $(shell pkg-config --cflags --libs $(WEIR))

install: $(WEIR)/redis.uo
	install -D -m 644 -t '$(DESTDIR)$(shell pkg-config --variable=packagedir $(WEIR))' $<
