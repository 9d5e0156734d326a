# The libFuzzer targets, which scripts/fuzz builds and runs: fuzz/NAME from NAME_fuzz.cc.
#
# A target's `// Instruments:` lines name the sources that clang compiles for it, with coverage,
# ASan and UBSan. A source in lib/ brings the rest of its folder, which is one unity build. Anything
# else that the target calls comes from the ordinary build.
FUZZ_CXX = clang++
fuzz_flags := -O1 -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

fuzz_sources := $(call sources,tests/fuzz/*_fuzz.cc)
ifeq ($(have_dpdk),)
fuzz_sources := $(filter-out %/alert_fuzz.cc %/ring_fuzz.cc,$(fuzz_sources))
endif
other_sources += $(fuzz_sources) $(call sources,tests/fuzz/support.cc tests/fuzz/null_ciphers.cc)
fuzzers := $(patsubst $(srcdir)/tests/fuzz/%_fuzz.cc,fuzz/%,$(fuzz_sources))

in_lib = $(filter $(srcdir)/lib/%,$(1))
fuzz_objects = $(addprefix fuzz/,$(call objects,$(filter-out $(call in_lib,$(1)),$(1))) \
	$(foreach folder,$(call folders,$(call in_lib,$(1))), \
		$(call in_folder,$(folder:$(srcdir)/%=obj/%),$(engine_objects))))
# A name that matches no file is an error, or moving a file would silently end its instrumentation.
instrumented = $(1) $(foreach name,$(shell sed -n 's|^// Instruments:||p' $(1)), \
	$(or $(call sources,$(name)),$(error $(1): no source matches $(name))))

fuzz/obj/runner/%.o fuzz/obj/tests/fuzz/config_fuzz.o tidy.d/tests/fuzz/config_fuzz.ok: \
	INCLUDES += $(RUNNER_INCLUDES)
fuzz/obj/lib/io/snort/%.o: INCLUDES += $(dpdk_flags)
fuzz/obj/tests/fuzz/ring_fuzz.o tidy.d/tests/fuzz/ring_fuzz.ok: \
	INCLUDES += $(dpdk_flags)
fuzz/obj/%.o: $(srcdir)/%.cc Makefile | generated/weir/version.hh
	@mkdir -p $(@D)
	$(call quiet,FUZZ,$<) $(FUZZ_CXX) $(SOURCE_FLAGS) $(fuzz_flags) -MMD -MP -c $< -o $@
fuzz/obj/%.o: obj/%.cc Makefile | generated/weir/version.hh
	@mkdir -p $(@D)
	$(call quiet,FUZZ,$*) $(FUZZ_CXX) $(SOURCE_FLAGS) $(fuzz_flags) -iquote $(srcdir) -MMD -MP \
		-c $< -o $@

# File by file, so that the target gets no element that opens a file or an interface.
fuzz/runner.a: $(call objects,$(filter-out %/main.cc,$(runner_sources)))
	@mkdir -p $(@D) && rm -f $@
	$(call quiet,AR,$@) $(AR) rcs $@ $^
fuzz/config: fuzz/runner.a

# Every generated stack is in one target, each under its own name.
fuzzed_stacks := $(call sources,python/weir_layers/stacks/[a-z]*.py examples/tftp/tftp.py \
	tests/fuzz/mixed.py)
fuzz/stacks: $(patsubst %.py,fuzz/obj/stacks/%.o,$(notdir $(fuzzed_stacks)))
fuzz/obj/stacks/%.o: $(fuzzed_stacks) $(call sources,python/*/*.py python/*/*/*.py python/*/*/*.hh) \
		generated/weir/version.hh
	@mkdir -p $(@D) && $(weir_layers) emit $(filter %/$*.py,$(fuzzed_stacks)) > $(@:.o=.cc)
	$(call quiet,FUZZ,$(@:.o=.cc)) $(FUZZ_CXX) $(SOURCE_FLAGS) $(fuzz_flags) \
		-I$(srcdir)/python/weir_layers/protocols -Wno-unused -Wno-unused-parameter \
		-Dweir_stack=$*_stack -Dweir_module_built_for=$*_built_for -c $(@:.o=.cc) -o $@

# The second expansion waits for every fragment to have added its sources.
.SECONDEXPANSION:
$(foreach fuzzer,$(fuzzers),$(eval $(fuzzer): \
	$$$$(call fuzz_objects,$(call instrumented,$(srcdir)/tests/$(fuzzer)_fuzz.cc))))
$(fuzzers): obj/tests/fuzz/support.o libweir.a
	$(call quiet,LINK,$@) $(FUZZ_CXX) $(fuzz_flags) $(LDFLAGS) -Wl,--as-needed -o $@.new \
		$(filter %.o,$^) $(filter fuzz/%.a,$^) libweir.a $(LIBS) -lgtest && mv $@.new $@

-include $(call below,fuzz/obj,*.d)

# The corpora stay.
clean: clean-fuzz
clean-fuzz:
	rm -rf fuzz/obj fuzz/runner.a $(fuzzers)

.PHONY: clean-fuzz
