#include "output/json_writer.hh"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

namespace weir::output {

std::string json_string(std::string_view bytes) {
    rapidjson::StringBuffer json;
    const std::string valid = valid_utf8(bytes);
    rapidjson::Writer<rapidjson::StringBuffer>(json).String(valid.data(), valid.size());
    return {json.GetString(), json.GetSize()};
}

void JsonWriter::add_string(std::string_view bytes, std::string_view after) {
    const auto is_plain = [](char byte) {
        return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    };
    if (std::all_of(bytes.begin(), bytes.end(), is_plain))
        _line.add("\"", bytes, "\"", after);
    else
        _line.add(json_string(bytes), after);
}

} // namespace weir::output
