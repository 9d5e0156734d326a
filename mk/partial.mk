# weir-partial: a runner made of only the folders that partial.folders lists, for scripts/run.
# It still knows the name of every element, so its help and its messages are the whole runner's.
partial_folders := $(file <partial.folders)
in_partial = $(foreach folder,$(partial_folders),$(call in_folder,$(1)/$(folder),$(2)))
left_out := $(filter-out $(call in_partial,$(srcdir),$(element_sources)),$(element_sources))

generated/left_out.cc: partial.folders $(left_out) $(call folders,$(element_sources)) Makefile
	@mkdir -p $(@D) && { echo '#include "left_out.hh"'; \
		sed -n 's/^EXPORT_ELEMENT(/LEFT_OUT(/p' $(left_out) </dev/null; } > $@
generated/left_out.o: generated/left_out.cc $(srcdir)/mk/left_out.hh $(runner_headers)
	$(call quiet,CXX,$<) $(COMPILE) $(RUNNER_INCLUDES) -I$(srcdir)/mk -c $< -o $@

weir-partial: $(call in_partial,obj,$(runner_objects) $(element_objects) $(engine_objects)) \
		generated/left_out.o generated/weir/version.hh | weir-graphs \
		$(if $(filter python/weir_layers/stacks/,$(partial_folders)),$(stack_modules))
	$(call link,$(call exporting,runner,main))
