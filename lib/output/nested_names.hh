// Writes values under names with dots, such as `ja3.hash`, as objects within objects.
#pragma once

#include "output/json_writer.hh"

namespace weir::output {

/// The names of one object must follow each other, and each must last until the next call.
class NestedNames {
  public:
    explicit NestedNames(JsonWriter json) : _json(json) {}

    /// Opens the objects on the way to the last part of `path`, and returns that part.
    std::string_view enter(std::string_view path) {
        const size_t name_at = path.rfind('.') + 1;
        if (name_at != 0 || !_open.empty())
            open_only(path.substr(0, name_at));
        return path.substr(name_at);
    }
    void leave() { open_only({}); }

  private:
    /// Closes and opens objects until exactly those of `prefix` are open.
    void open_only(std::string_view prefix) {
        while (prefix.substr(0, _open.size()) != _open) {
            _json.close_object();
            _open = _open.substr(0, _open.rfind('.', _open.size() - 2) + 1);
        }
        while (_open.size() < prefix.size()) {
            const size_t dot = prefix.find('.', _open.size());
            _json.open_object(prefix.substr(_open.size(), dot - _open.size()));
            _open = prefix.substr(0, dot + 1);
        }
    }

    JsonWriter _json;
    std::string_view _open; ///< the names of the open objects, with a dot after each
};

} // namespace weir::output
