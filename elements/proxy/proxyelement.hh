#ifndef WEIR_PROXYELEMENT_HH
#define WEIR_PROXYELEMENT_HH
#include <click/element.hh>
#include "../base/support.hh"
#include "proxy/net/proxy_thread.hh"
#include "proxy/stages/rewrite.hh"
CLICK_DECLS

/// The base of the proxy's elements. No packet passes them: they only describe what its threads run.
class ProxyElement : public Element {
  public:
    const char *processing() const override { return PUSH; }
    void *cast(const char *name) override;
    int initialize(ErrorHandler *errh) override;

    /// It is called on a thread of its own at SIGHUP, and may throw. It returns what completes the
    /// change, if there is one.
    virtual std::function<void()> reload() { return {}; }
    /// Starts what runs beside the pipelines, on the proxy's first thread.
    virtual void add_services(weir::proxy::ProxyThread &) {}
    /// Clients are accepted once every element is ready, or has had a few seconds to become so.
    virtual bool is_ready() const { return true; }

  protected:
    /// Adds handlers that call `(element.*Read)()` and `(element.*Write)(text)`, and stop no thread.
    /// `Write` may throw.
    template <auto Read, typename E>
    static void add_reading_handler(E &element, const char *name) {
        const ReadHandlerCallback read = [](Element *self, void *) {
            return weir::host::to_click((static_cast<E *>(self)->*Read)());
        };
        element.add_read_handler(name, read, 0);
    }
    template <auto Write, typename E>
    static void add_writing_handler(E &element, const char *name) {
        const WriteHandlerCallback write = [](const String &text, Element *self, void *,
                                              ErrorHandler *errh) {
            return weir::host::guarded(
                errh, [&] { (static_cast<E *>(self)->*Write)(weir::host::setting_in(text)); });
        };
        element.add_write_handler(name, write, 0);
    }
};

namespace weir::host {

/// Parses any text, with or without quotes. It may be empty.
struct TextArg {
    static bool parse(const String &text, std::string &value, const ArgContext &context);
};

/// Parses a span of time that is above 0.
struct TimeoutArg {
    static bool parse(const String &text, Time &span, const ArgContext &context);
};

/// Parses the name of an element of one class.
template <typename E>
struct NamedArg {
    const char *wanted;

    bool parse(const String &text, E *&element, const ArgContext &context) const {
        Element *named = nullptr;
        if (!ElementArg::parse(text, named, context))
            return false;
        element = static_cast<E *>(named->cast(wanted));
        if (!element)
            context.error("'%s' is not a %s", named->declaration().c_str(), wanted);
        return element != nullptr;
    }
};

/// Parses `Name: value` or only a name, and adds it to a list.
struct FieldArg {
    bool has_value;

    bool parse(const String &text, std::vector<proxy::Field> &fields,
               const ArgContext &context) const;
};

/// Parses addresses and prefixes.
struct NetworksArg {
    static bool parse(const String &text, proxy::Networks &networks, const ArgContext &context);
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
