# Application detection, where nDPI 4.2 is installed: its interface changes with each release.
# The library itself is loaded when a graph has a DetectApp.
have_ndpi := $(shell $(PKG_CONFIG) --exists 'libndpi >= 4.2' 'libndpi < 4.3' && echo yes)
$(call optional,have_ndpi,DetectApp,needs libndpi-dev 4.2)
ifneq ($(have_ndpi),)
engine_sources += $(call sources,lib/proto/ndpi/*.cc)
$(call built_from,lib/proto/ndpi): \
	INCLUDES += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libndpi))
else
element_sources := $(filter-out %/detectapp.cc,$(element_sources))
endif
