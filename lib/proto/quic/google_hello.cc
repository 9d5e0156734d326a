#include "proto/quic/google_hello.hh"

#include "weir/byte_reader.hh"

namespace weir::proto {

// The message has its name, a count, a table of each tag's name and the end of its value, and then
// the values. Its numbers are little-endian.
std::optional<GoogleHello> GoogleHello::parse(Bytes bytes) {
    constexpr size_t header_size = 8, name_size = 4, entry_size = 8;
    if (bytes.size < header_size || bytes.first(name_size).text() != "CHLO")
        return std::nullopt;
    const size_t count = bytes.load<uint16_t>(name_size);
    FieldReader reader(bytes.after(header_size));
    const Bytes table = reader.bytes(count * entry_size);
    if (count > most_tags)
        return std::nullopt;

    GoogleHello hello;
    for (size_t at = 0, begin = 0; at < table.size; at += entry_size) {
        std::string_view name = table.after(at).first(name_size).text();
        name = name.substr(0, name.find('\0'));
        const size_t end = table.load<uint32_t>(at + name_size);
        if (end < begin)
            return std::nullopt;
        const std::string_view value = reader.bytes(end - begin).text();
        begin = end;
        hello.tags.append(at == 0 ? "" : "-").append(name);
        if (name == "SNI")
            hello.server_name = value;
        else if (name == "UAID")
            hello.user_agent = value;
    }
    hello.size = bytes.size - reader.rest().size;
    return reader.overran() ? std::nullopt : std::optional(hello);
}

} // namespace weir::proto
