#ifndef WEIR_PACKAGE_HH
#define WEIR_PACKAGE_HH
// All that an element or a protocol outside Weir's tree includes. docs/tutorial.md and
// docs/protocol-tutorial.md build one of each.
#include <click/config.h>
#include <click/glue.hh>
#include <click/package.hh>
#include <memory>
#include <stdexcept>
#include "annotations.hh"
#include "eventelement.hh"
#include "perengine.hh"
#include "support.hh"
#include "weir/monitor.hh"
#include "weir/protocol.hh"
#include "weir/version.hh"
CLICK_DECLS

#define WEIR_TEXT(word) #word
#define WEIR_TEXT_OF(macro) WEIR_TEXT(macro)

namespace weir::host {

/// A symbol that only a host of the same kind, built from the same headers, defines. Any other host
/// fails to load the package, and runs none of its code. pkg-config supplies WEIR_HOST.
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

template <typename... Protocols>
int provide_protocols(const char *package, const Protocols &...protocols) {
    try {
        (proto::register_protocol(protocols), ...);
    } catch (const std::invalid_argument &refusal) {
        click_chatter("package '%s': %s", package, refusal.what());
        return -1;
    }
    return provide<>(package);
}

} // namespace weir::host

/// Makes NAME.uo a package of these element classes. Write it once, outside any namespace.
#define WEIR_PACKAGE(name, ...)                                                                    \
    extern "C" __attribute__((visibility("default"))) int init_module() {                          \
        return weir::host::provide<__VA_ARGS__>(#name);                                            \
    }

/// Makes NAME.uo a package of these `Protocol` objects, which must be static. Write it in place of
/// WEIR_PACKAGE.
#define WEIR_PROTOCOL_PACKAGE(name, ...)                                                           \
    extern "C" __attribute__((visibility("default"))) int init_module() {                          \
        return weir::host::provide_protocols(#name, __VA_ARGS__);                                  \
    }

CLICK_ENDDECLS
#endif
