#pragma once
// What a package calls from its `init_module`.
#include <click/config.h>

extern "C" {

void click_provide(const char *package);
int click_add_element_type(const char *name, Element *(*factory)(uintptr_t thunk), uintptr_t thunk);
}
