// Nested JSON objects and arrays, for records whose members vary.
#pragma once

#include <utility>

#include "output/line.hh"

namespace weir::output {

/// Fills an object that has just been opened. Inside an array, names are empty.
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
    void number(std::string_view name, uint64_t value) { next(name).add_number(value); }
    void flag(std::string_view name, bool value) { next(name).add(value ? "true" : "false"); }

    /// Starts an object or an array, with `{` or `[`.
    void open(std::string_view name, const char *bracket) {
        next(name).add(bracket);
        _first = true;
    }
    void close(const char *bracket) {
        _line.add(bracket);
        _first = false;
    }

  private:
    Line &next(std::string_view name) {
        if (!std::exchange(_first, false))
            _line.add(",");
        if (!name.empty())
            _line.add("\"", name, "\":");
        return _line;
    }

    Line &_line;
    bool _first = true;
};

} // namespace weir::output
