#include "output/json_writer.hh"

#include <array>

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

namespace weir::output {
namespace {

/// By byte: whether it stands in a JSON string as it is.
constexpr std::array<bool, 256> is_plain = [] {
    std::array<bool, 256> table{};
    for (char byte = ' '; byte <= '~'; ++byte)
        table[byte] = byte != '"' && byte != '\\';
    return table;
}();

} // namespace

std::string json_string(std::string_view bytes) {
    rapidjson::StringBuffer json;
    const std::string valid = valid_utf8(bytes);
    rapidjson::Writer<rapidjson::StringBuffer>(json).String(valid.data(), valid.size());
    return {json.GetString(), json.GetSize()};
}

void JsonWriter::add_string(std::string_view bytes, std::string_view after) {
    if (std::all_of(bytes.begin(), bytes.end(), [](uint8_t byte) { return is_plain[byte]; }))
        _line.add("\"", bytes, "\"", after);
    else
        _line.add(json_string(bytes), after);
}

} // namespace weir::output
