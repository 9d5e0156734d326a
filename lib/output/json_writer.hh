// The writer of all JSON that Weir prints.
#pragma once

#include "output/line.hh"

namespace weir::output {

/// Any bytes as a JSON string, with its quotes. Invalid UTF-8 is escaped as in a record.
std::string json_string(std::string_view bytes);

/// Adds JSON to a line. A `name` is one of Weir's own and is not escaped. It is empty inside an
/// array, and after `key`.
///
/// Every value is written with a comma after it, and closing an object or an array takes the last
/// comma back. The writer therefore has no state, and a constant name is copied without a branch.
class JsonWriter {
  public:
    explicit JsonWriter(Line &line) : _line(line) {}

    /// Empties the line and opens its one object.
    void begin_record() {
        _line.clear();
        _line.add("{");
    }
    /// If any string is not valid UTF-8, the record gets the member `escaped`. In its strings, each
    /// invalid byte then reads `\xNN`, and so does a backslash that could be mistaken for one.
    void end_record();

    [[gnu::always_inline]] void open_object(std::string_view name) { start(name, "{"); }
    void close_object() { close("},"); }
    void open_array(std::string_view name) { start(name, "["); }
    void close_array() { close("],"); }

    /// Names the next value with any bytes.
    void key(std::string_view name) { add_string(name, ":"); }

    /// Any bytes.
    void text(std::string_view name, std::string_view value) {
        start(name, "");
        add_string(value, ",");
    }
    /// A string of Weir's own, which needs no escaping.
    [[gnu::always_inline]] void word(std::string_view name, std::string_view value) {
        start(name, "\"", value, "\",");
    }
    [[gnu::always_inline]] void number(std::string_view name, uint64_t value) {
        start(name, "");
        _line.add_number(value, ',');
    }
    [[gnu::always_inline]] void flag(std::string_view name, bool value) {
        value ? start(name, "true,") : start(name, "false,");
    }
    [[gnu::always_inline]] void address(std::string_view name, const Address &value,
                                        uint8_t ip_version) {
        formatted_word(name, [&](Line &line) { line.add_address(value, ip_version); });
    }
    /// A word that `write(line)` adds, without its quotes.
    template <typename Write>
    [[gnu::always_inline]] void formatted_word(std::string_view name, Write &&write) {
        start(name, "\"");
        write(_line);
        _line.add("\",");
    }
    /// A number that `write(line)` adds, such as one with a fraction.
    template <typename Write>
    void formatted_number(std::string_view name, Write &&write) {
        start(name, "");
        write(_line);
        _line.add(",");
    }
    /// Members that another writer has put in a line of their own, so that they are made only once.
    void members(std::string_view written) { _line.add(written); }

  private:
    template <typename... Texts>
    [[gnu::always_inline]] void start(std::string_view name, const Texts &...texts) {
        name.empty() ? _line.add(texts...) : _line.add("\"", name, "\":", texts...);
    }
    [[gnu::always_inline]] void close(std::string_view bracket) {
        _line.remove_last(',');
        _line.add(bracket);
    }
    void add_string(std::string_view bytes, std::string_view after);

    Line &_line;
};

} // namespace weir::output
