# Unity builds. The sources of one folder are compiled together, so that the headers which they share
# are parsed, and their templates instantiated, once. obj/FOLDER/unityN.cc includes up to 16 of them,
# which keeps every core busy and an edit cheap. Files in separate_sources are compiled one by one.
#
# The private names of a folder's files must therefore differ. `make tidy` reads each file alone, so
# each must still include what it uses.
first_batch = $(wordlist 1,16,$(1))
later_batches = $(wordlist 17,$(words $(1)),$(1))

# A flattened function inlines every callee that the compiler can see. Among its neighbours it would
# take in their rare cases too, and be larger and slower.
separate_sources += $(shell grep -l gnu::flatten $(engine_sources) $(element_sources) </dev/null)

differ = $(subst $(strip $(1)),,$(strip $(2)))$(subst $(strip $(2)),,$(strip $(1)))
in_folder = $(foreach source,$(2),$(if $(call differ,$(dir $(source)),$(1)),,$(source)))
included_by = $(patsubst "%",$(srcdir)/%,$(filter "%",$(file <$(1))))

# $(call unity_source,FILE,SOURCES): the rule for a file that is rewritten when its list changes.
define unity_source
$(1): $(if $(call differ,$(call included_by,$(1)),$(2)),FORCE)
	@mkdir -p $$(@D) && printf '#include "%s"\n' $(2:$(srcdir)/%=%) > $$@
endef

# $(call batches,STEM,SOURCES,COUNT): STEM1, STEM2 and so on. COUNT has a word for each so far.
batches = $(if $(2),$(1)$(words $(3)) \
	$(eval $(call unity_source,$(1)$(words $(3)).cc,$(call first_batch,$(2)))) \
	$(call batches,$(1),$(call later_batches,$(2)),$(3) x))

# $(call unity_objects,DIRECTORY,SOURCES): the objects under DIRECTORY that hold the sources.
unity_objects = $(patsubst $(srcdir)/%.cc,$(1)/%.o,$(filter $(separate_sources),$(2))) \
	$(call batch_objects,$(1),$(sort $(filter-out $(separate_sources),$(2))))
batch_objects = $(addsuffix .o,$(foreach folder,$(call folders,$(2)), \
	$(call batches,$(folder:$(srcdir)/%=$(1)/%)unity,$(call in_folder,$(folder),$(2)),x)))

# GCC takes an included source for a header, where a member of a private type would be a mistake.
UNITY_FLAGS = -iquote $(srcdir) -Wno-subobject-linkage

# GCC reads the header itself where a folder's flags do not fit the precompiled one, and so does clang.
precompiled := obj/precompiled/precompiled.hh.gch
PRECOMPILED_FLAGS = -I$(dir $(precompiled)) -I$(srcdir)/mk -include precompiled.hh -fpch-preprocess
# Without this, ccache stores nothing that uses a precompiled header.
export CCACHE_SLOPPINESS ?= pch_defines,time_macros
# Expanded here, or it would inherit the flags of whichever object asks for the header first.
precompile := $(COMPILE)
$(precompiled): $(srcdir)/mk/precompiled.hh Makefile
	@mkdir -p $(@D)
	$(call quiet,CXX,$<) $(precompile) -x c++-header -c $< -o $@

FORCE:
.PHONY: FORCE
