#ifndef WEIR_PACKAGE_HH
#define WEIR_PACKAGE_HH
// All that an element outside Weir's tree includes. docs/tutorial.md builds one.
#include <click/config.h>
#include <click/package.hh>
#include <memory>
#include "eventelement.hh"
#include "perengine.hh"
#include "support.hh"
#include "weir/monitor.hh"
#include "weir/version.hh"
CLICK_DECLS

#define WEIR_TEXT(word) #word
#define WEIR_TEXT_OF(macro) WEIR_TEXT(macro)

namespace weir::host {

/// Only a host of this kind, built from these headers, defines this name. So no other loads the
/// package, and none of its code runs there. pkg-config supplies WEIR_HOST.
void stamp() asm("built_for_weir_" WEIR_VERSION "_" WEIR_INTERFACE "_in_" WEIR_TEXT_OF(WEIR_HOST));

template <typename E>
Element *make_element(uintptr_t /*thunk*/) {
    return new E;
}

template <typename E>
bool add_class() {
    return click_add_element_type(std::make_unique<E>()->class_name(), make_element<E>, 0) >= 0;
}

template <typename... Elements>
int provide(const char *package) {
    [[maybe_unused]] void (*volatile const needed)() = stamp;
    click_provide(package);
    return (add_class<Elements>() && ...) ? 0 : -1;
}

} // namespace weir::host

/// Makes NAME.uo a package of these element classes. Write it once, outside any namespace.
#define WEIR_PACKAGE(name, ...)                                                                    \
    extern "C" __attribute__((visibility("default"))) int init_module() {                          \
        return weir::host::provide<__VA_ARGS__>(#name);                                            \
    }

CLICK_ENDDECLS
#endif
