# One module serves the runner and FastClick. In a checkout, run
# `make WEIR_CFLAGS="-I../../include -I../../build/generated"`.
WEIR_CFLAGS = $(shell pkg-config --cflags weir)
CXXFLAGS = -O2 -Wall -Wextra

lines.so: lines.cc
	$(CXX) -std=c++17 -shared -fPIC $(CXXFLAGS) $(WEIR_CFLAGS) $< -o $@
