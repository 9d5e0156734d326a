# Builds the benchmark's own programs into $(out).
out ?= ../build/bench
CXXFLAGS ?= -O2
COMPILE = $(CXX) -std=c++17 -Wall -Wextra $(CXXFLAGS) -o $@ $(filter %.cc,$^)

all: $(out)/generate $(out)/nids-count

$(out)/generate: $(wildcard generator/*)
	@mkdir -p $(@D)
	$(COMPILE) -lfmt -lz

$(out)/nids-count: peers/nids_count.cc
	@mkdir -p $(@D)
	$(COMPILE) -lnids

.PHONY: all
.DELETE_ON_ERROR:
