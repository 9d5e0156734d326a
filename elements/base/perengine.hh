#ifndef WEIR_PERENGINE_HH
#define WEIR_PERENGINE_HH
// What an element's subscribers write while packets flow, and handlers that read it.
#include <click/element.hh>
#include <deque>
#include <string>
#include "support.hh"
CLICK_DECLS

namespace weir::host {

/// One `T` for each engine, so that threads share nothing.
template <typename T>
class PerEngine {
  public:
    /// Call it in `make_subscriber`. The reference lasts as long as this does.
    T &add() { return _shares.emplace_back().value; }

    /// Call it only while the engines are paused: in a handler that `add_counter` or `add_report`
    /// made, in `with_engines_still`, or in `cleanup`.
    template <typename Visitor>
    void for_each(Visitor &&visit) const {
        for (const Share &share : _shares)
            visit(share.value);
    }
    template <typename Visitor>
    void for_each(Visitor &&visit) {
        for (Share &share : _shares)
            visit(share.value);
    }
    /// Sums a member of `T` over all engines or, with no `Member`, `T` itself. Like `for_each`, it
    /// may be called only while the engines are paused.
    template <auto Member = nullptr>
    uint64_t total() const {
        uint64_t sum = 0;
        for_each([&](const T &share) {
            if constexpr (std::is_null_pointer_v<decltype(Member)>)
                sum += share;
            else
                sum += share.*Member;
        });
        return sum;
    }

  private:
    struct alignas(64) Share {
        T value{};
    };
    std::deque<Share> _shares;
};

/// Adds a read handler that prints `shares.total<Member>()`.
template <auto Member = nullptr, typename T>
void add_counter(Element &element, const char *name, const PerEngine<T> &shares) {
    const ReadHandlerCallback read = [](Element *, void *thunk) {
        const auto &summed = *static_cast<const PerEngine<T> *>(thunk);
        uint64_t sum = 0;
        with_engines_still([&] { sum = summed.template total<Member>(); });
        return to_click(std::to_string(sum));
    };
    element.add_read_handler(name, read, &shares);
}

/// Adds a read handler that prints the `std::string` from `(element.*Report)()`, which is called
/// while the engines stand still.
template <auto Report, typename E>
void add_report(E &element, const char *name) {
    const ReadHandlerCallback read = [](Element *self, void *) {
        std::string text;
        with_engines_still([&] { text = (static_cast<E *>(self)->*Report)(); });
        return to_click(text);
    };
    element.add_read_handler(name, read, 0);
}

/// Adds a handler that prints `(element.*Read)()` and hands what is written to `Write`, as
/// `setting_in` gives it. `Write` may throw.
template <auto Read, auto Write, typename E>
void add_setting(E &element, const char *name) {
    const WriteHandlerCallback write = [](const String &text, Element *self, void *,
                                          ErrorHandler *errh) {
        return guarded(errh, [&] { (static_cast<E *>(self)->*Write)(setting_in(text)); });
    };
    add_report<Read>(element, name);
    element.add_write_handler(name, write, 0);
}

} // namespace weir::host

CLICK_ENDDECLS
#endif
