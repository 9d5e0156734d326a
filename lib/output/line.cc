#include "output/line.hh"

#include <arpa/inet.h>

#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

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

void Line::add_address(const Address &address, uint8_t ip_version) {
    if (ip_version == 4)
        return format(FMT_COMPILE("{}.{}.{}.{}"), address[0], address[1], address[2], address[3]);
    char text[INET6_ADDRSTRLEN];
    add(inet_ntop(AF_INET6, address.data(), text, sizeof text));
}

std::string json_string(std::string_view bytes) {
    rapidjson::StringBuffer json;
    const std::string valid = valid_utf8(bytes);
    rapidjson::Writer<rapidjson::StringBuffer>(json).String(valid.data(), valid.size());
    return {json.GetString(), json.GetSize()};
}

} // namespace weir::output
