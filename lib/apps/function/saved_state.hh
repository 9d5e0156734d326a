// Values on their way from a function to its replacement.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "weir/function.hh"

namespace weir::apps {

/// It holds copies of the values, so nothing in it points into the old module.
class SavedState final : public Handover {
  public:
    /// Empties it. Until `unpack`, `keep` stores values.
    Handover &pack() {
        _items.clear();
        _packing = true;
        return *this;
    }
    Handover &unpack() {
        _packing = false;
        _next = 0;
        return *this;
    }

  private:
    struct Item {
        std::string name;
        std::variant<Integer, double, std::string> value;
    };

    void integer(std::string_view name, Integer &value) override { pass(name, value); }
    void real(std::string_view name, double &value) override { pass(name, value); }
    void text(std::string_view name, std::string &value) override { pass(name, value); }

    template <typename T>
    void pass(std::string_view name, T &value) {
        if (_packing)
            return _items.push_back({std::string(name), value});
        // Both versions mostly name their values in one order, so the search goes on from the last.
        for (size_t tried = 0; tried < _items.size(); ++tried) {
            const Item &item = _items[_next++ % _items.size()];
            if (const T *kept = std::get_if<T>(&item.value); kept && item.name == name) {
                value = *kept;
                return;
            }
        }
    }

    std::vector<Item> _items;
    bool _packing = true;
    size_t _next = 0;
};

} // namespace weir::apps
