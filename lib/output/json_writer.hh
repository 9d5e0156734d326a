// Nested JSON objects and arrays, for records whose members vary.
#pragma once

#include <utility>

#include "output/line.hh"

namespace weir::output {

/// Adds members to an object that already has one. Inside an array, names are empty.
class JsonWriter {
  public:
    explicit JsonWriter(Line &line) : _line(line) {}

    /// Any bytes.
    void text(std::string_view name, std::string_view value) {
        const auto is_plain = [](char byte) {
            return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
        };
        if (value.empty())
            next(name).add("\"\"");
        else if (std::all_of(value.begin(), value.end(), is_plain))
            next(name).add("\"", value, "\"");
        else
            next(name).add(json_string(value));
    }
    void text_if_any(std::string_view name, std::string_view value) {
        if (!value.empty())
            text(name, value);
    }
    void number(std::string_view name, uint64_t value) { next(name).add_number(value); }
    void flag_if(std::string_view name, bool value) {
        if (value)
            next(name).add("true");
    }

    template <typename Fill>
    void object(std::string_view name, Fill &&fill) {
        nest(name, "{", fill, "}");
    }
    template <typename Fill>
    void array(std::string_view name, Fill &&fill) {
        nest(name, "[", fill, "]");
    }

  private:
    Line &next(std::string_view name) {
        if (!std::exchange(_first, false))
            _line.add(",");
        if (!name.empty())
            _line.add("\"", name, "\":");
        return _line;
    }
    template <typename Fill>
    void nest(std::string_view name, const char *open, Fill &fill, const char *close) {
        next(name).add(open);
        _first = true;
        fill();
        _first = false;
        _line.add(close);
    }

    Line &_line;
    bool _first = false;
};

} // namespace weir::output
