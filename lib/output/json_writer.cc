#include "output/json_writer.hh"

#include <array>
#include <cstring>

#include "base/hex.hh"

namespace weir::output {
namespace {

constexpr uint64_t in_each_byte(uint8_t byte) {
    return uint64_t{0x0101'0101'0101'0101} * byte;
}

uint64_t word_at(std::string_view bytes, size_t at) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    return word;
}

/// The number of bytes at the start that stand in a JSON string as they are.
size_t plain_prefix(std::string_view bytes) {
    const auto has_byte_below = [](uint64_t word, uint8_t limit) {
        return (word - in_each_byte(limit)) & ~word & in_each_byte(0x80);
    };
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t))
        if (const uint64_t word = word_at(bytes, at);
            (has_byte_below(word, ' ') | has_byte_below(word ^ in_each_byte('"'), 1) |
             has_byte_below(word ^ in_each_byte('\\'), 1)) != 0)
            break;
    while (at < bytes.size() && static_cast<uint8_t>(bytes[at]) >= ' ' && bytes[at] != '"' &&
           bytes[at] != '\\')
        ++at;
    return at;
}

bool is_ascii_text(std::string_view bytes) {
    uint64_t bits = 0;
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t))
        bits |= word_at(bytes, at);
    for (; at < bytes.size(); ++at)
        bits |= static_cast<uint8_t>(bytes[at]);
    return (bits & in_each_byte(0x80)) == 0;
}

bool is_utf8(std::string_view bytes) {
    if (is_ascii_text(bytes))
        return true;
    while (const size_t size = utf8_character_size(bytes))
        bytes.remove_prefix(size);
    return bytes.empty();
}

void add_json_escape(Line &line, char byte) {
    constexpr std::string_view special = "\"\\\b\f\n\r\t";
    constexpr std::string_view letters = "\"\\bfnrt";
    if (const size_t index = special.find(byte); index != std::string_view::npos)
        line.add("\\", letters.substr(index, 1));
    else
        line.add("\\u00", std::string_view(hex_digits(byte).data(), 2));
}

/// Whether a backslash in front of this text would be read as the start of an escaped byte.
bool continues_byte_escape(std::string_view text) {
    const auto is_one_of = [&](size_t at, std::string_view letters) {
        return at < text.size() && letters.find(text[at]) != std::string_view::npos;
    };
    return text.substr(0, 3) == "x5c" ||
           (is_one_of(0, "x") && is_one_of(1, "89abcdef") && is_one_of(2, "0123456789abcdef"));
}

/// Turns JSON that has invalid bytes in its strings into valid JSON.
void escape_invalid_bytes(Line &line) {
    const std::string json(line.text());
    line.clear();
    for (std::string_view rest = json; !rest.empty();) {
        const size_t size = rest[0] == '\\' ? 2 : utf8_character_size(rest);
        if (size == 0)
            line.add(R"(\\x)", std::string_view(hex_digits(rest[0]).data(), 2));
        else if (rest.substr(0, size) == R"(\\)" && continues_byte_escape(rest.substr(size)))
            line.add(R"(\\x5c)");
        else
            line.add(rest.substr(0, size));
        rest.remove_prefix(std::max<size_t>(size, 1));
    }
}

} // namespace

std::string json_string(std::string_view bytes) {
    Line line;
    JsonWriter(line).text({}, bytes);
    line.remove_last(',');
    if (!is_utf8(line.text()))
        escape_invalid_bytes(line);
    return std::string(line.text());
}

void JsonWriter::end_record() {
    if (!is_utf8(_line.text())) {
        escape_invalid_bytes(_line);
        flag("escaped", true);
    }
    close("}\n");
}

// Bytes above 127 are copied as they are, and `end_record` checks them all at once.
void JsonWriter::add_string(std::string_view bytes, std::string_view after) {
    size_t plain = plain_prefix(bytes);
    if (plain == bytes.size())
        return _line.add("\"", bytes, "\"", after);
    _line.add("\"");
    for (; plain != bytes.size(); plain = plain_prefix(bytes)) {
        _line.add(bytes.substr(0, plain));
        add_json_escape(_line, bytes[plain]);
        bytes.remove_prefix(plain + 1);
    }
    _line.add(bytes, "\"", after);
}

} // namespace weir::output
