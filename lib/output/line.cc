#include "output/line.hh"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

namespace weir::output {

size_t utf8_character_size(std::string_view bytes) {
    if (bytes.empty())
        return 0;
    rapidjson::MemoryStream stream(bytes.data(), bytes.size());
    unsigned code_point = 0;
    return rapidjson::UTF8<>::Decode(stream, &code_point) ? stream.Tell() : 0;
}

std::string valid_utf8(std::string_view bytes) {
    std::string valid;
    while (!bytes.empty()) {
        const size_t size = utf8_character_size(bytes);
        valid += size != 0 ? bytes.substr(0, size) : "\uFFFD";
        bytes.remove_prefix(std::max<size_t>(size, 1));
    }
    return valid;
}

} // namespace weir::output
