#ifndef WEIR_HOTSWAP_HH
#define WEIR_HOTSWAP_HH
// In a hot-swap, FastClick initialises the new graph while the old one runs. Then it stops the old
// one, calls `take_state` on the elements of the new one, and cleans the old one up.
#include <click/element.hh>
#include <map>
#include <memory>
#include <mutex>
#include <string>
CLICK_DECLS

namespace weir::host {

/// Each classifier calls these when it gets its flows, and from `cleanup`.
void register_chain(Element &classifier);
void withdraw_chain(Element &classifier);

/// A classifier of another graph in this process, or null. In `initialize` that is the graph that
/// this one will replace, and in `cleanup` the one that has taken over.
Element *chain_of_other_graph(const Element &element);
inline bool is_swapping(const Element &element) {
    return chain_of_other_graph(element) != nullptr;
}

/// Lets a new graph share what the old one has open, such as a listening socket. Make it static.
template <typename T>
class HotswapRegistry {
  public:
    /// The `T` that some element holds under this key, or else the one that `make` returns.
    template <typename Make>
    std::shared_ptr<T> get(const std::string &key, Make make) {
        const std::lock_guard lock(_mutex);
        std::weak_ptr<T> &known = _known[key];
        std::shared_ptr<T> shared = known.lock();
        if (!shared)
            known = shared = std::shared_ptr<T>(new T(make()));
        return shared;
    }

  private:
    std::mutex _mutex;
    std::map<std::string, std::weak_ptr<T>> _known;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
