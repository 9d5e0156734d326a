#include "output/line.hh"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

namespace weir::output {

std::string valid_utf8(std::string_view bytes) {
    std::string valid;
    while (!bytes.empty()) {
        rapidjson::MemoryStream stream(bytes.data(), bytes.size());
        unsigned code_point = 0;
        const bool good = rapidjson::UTF8<>::Decode(stream, &code_point);
        valid += good ? bytes.substr(0, stream.Tell()) : "\uFFFD";
        bytes.remove_prefix(good ? stream.Tell() : 1);
    }
    return valid;
}

} // namespace weir::output
