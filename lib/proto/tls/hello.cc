#include "proto/tls/hello.hh"

#include <array>

#include <fmt/format.h>
#include <openssl/sha.h>

#include "base/ascii.hh"
#include "base/byte_reader.hh"

namespace weir::proto {
namespace {

enum Extension : uint16_t {
    server_name_extension = 0,
    groups_extension = 10,
    point_formats_extension = 11,
    signatures_extension = 13,
    alpn_extension = 16,
    versions_extension = 43
};

/// The `random` of a HelloRetryRequest (RFC 8446, 4.1.3).
constexpr std::string_view retry_random =
    "\xCF\x21\xAD\x74\xE5\x9A\x61\x11\xBE\x1D\x8C\x02\x1E\x65\xB8\x91"
    "\xC2\xA2\x11\x16\x7A\xBB\x8C\x5E\x07\x9E\x09\xE2\xC8\xA8\x33\x9C";

using Numbers = std::vector<uint16_t>;

/// The values that clients send at random, to keep servers tolerant (RFC 8701).
bool is_grease(uint16_t value) {
    return (value & 0x0F0F) == 0x0A0A && value >> 8 == (value & 0xFF);
}

Numbers numbers_in(Bytes list) {
    Numbers numbers;
    numbers.reserve(list.size / 2);
    for (size_t at = 0; at + 2 <= list.size; at += 2)
        if (!is_grease(list.be16(at)))
            numbers.push_back(list.be16(at));
    return numbers;
}

Numbers types_of(Bytes extensions) {
    Numbers types;
    for (FieldReader cursor(extensions); !cursor.done(); cursor.counted(2))
        if (const uint16_t type = cursor.number(2); !is_grease(type))
            types.push_back(type);
    return types;
}

void read_extension(TlsHello &hello, uint16_t type, FieldReader data) {
    if (type == server_name_extension && hello.server_name.empty()) {
        FieldReader names(data.counted(2));
        if (names.number(1) == 0)
            hello.server_name = names.counted(2).text();
    } else if (type == groups_extension) {
        hello.groups = data.counted(2);
    } else if (type == point_formats_extension) {
        hello.point_formats = data.counted(1);
    } else if (type == signatures_extension) {
        hello.signature_algorithms = data.counted(2);
    } else if (type == alpn_extension) {
        hello.alpn_list = data.counted(2);
    } else if (type == versions_extension) {
        hello.supported_versions = hello.of_client ? data.counted(1) : data.bytes(2);
    }
}

std::string hex_list(const Numbers &numbers) {
    return fmt::format("{:04x}", fmt::join(numbers, ","));
}

std::string ja4_hash(std::string_view text) {
    std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
    if (!text.empty()) {
        SHA256_CTX context;
        SHA256_Init(&context);
        SHA256_Update(&context, text.data(), text.size());
        SHA256_Final(digest.data(), &context);
    }
    return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + 6, ""));
}

std::string_view ja4_version(uint16_t version) {
    constexpr std::string_view names[] = {"s3", "10", "11", "12", "13"};
    return version >= 0x0300 && version <= TlsHello::tls_1_3 ? names[version & 0xFF] : "00";
}

std::string ja4_alpn(std::string_view first) {
    const auto is_plain = [](char byte) {
        return ascii::is_digit(byte) ||
               (ascii::to_lower(byte) >= 'a' && ascii::to_lower(byte) <= 'z');
    };
    if (first.empty())
        return "00";
    if (is_plain(first.front()) && is_plain(first.back()))
        return {first.front(), first.back()};
    return fmt::format("{:x}{:x}", static_cast<uint8_t>(first.front()) >> 4, first.back() & 0x0F);
}

} // namespace

std::optional<TlsHello> TlsHello::parse(Bytes body, bool of_client) {
    TlsHello hello;
    hello.body = body;
    hello.of_client = of_client;
    FieldReader cursor(body);
    hello.legacy_version = cursor.number(2);
    hello.asks_retry = cursor.bytes(retry_random.size()).text() == retry_random && !of_client;
    cursor.counted(1); // the session ID
    hello.ciphers = of_client ? cursor.counted(2) : cursor.bytes(2);
    cursor.bytes(of_client ? cursor.number(1) : 1); // compression
    if (!cursor.done())
        hello.extensions = cursor.counted(2);

    FieldReader extensions(hello.extensions);
    while (!extensions.done()) {
        const uint16_t type = extensions.number(2);
        read_extension(hello, type, FieldReader(extensions.counted(2)));
    }
    if (cursor.overran() || extensions.overran() || hello.legacy_version < 0x0300)
        return std::nullopt;
    return hello;
}

uint16_t TlsHello::version() const {
    uint16_t highest = 0;
    for (size_t at = 0; at + 2 <= supported_versions.size; at += 2)
        if (!is_grease(supported_versions.be16(at)))
            highest = std::max(highest, supported_versions.be16(at));
    return highest != 0 ? highest : legacy_version;
}

std::vector<std::string_view> TlsHello::alpns() const {
    std::vector<std::string_view> names;
    for (FieldReader cursor(alpn_list); !cursor.done();)
        if (const Bytes name = cursor.counted(1); !name.empty())
            names.push_back(name.text());
    return names;
}

std::string TlsHello::ja3_text() const {
    std::string text = fmt::format("{},{},{}", legacy_version, fmt::join(numbers_in(ciphers), "-"),
                                   fmt::join(types_of(extensions), "-"));
    if (of_client)
        text += fmt::format(",{},{}", fmt::join(numbers_in(groups), "-"),
                            fmt::join(point_formats, "-"));
    return text;
}

std::string TlsHello::ja4() const {
    Numbers suites = numbers_in(ciphers);
    Numbers types = types_of(extensions);
    std::sort(suites.begin(), suites.end());
    std::sort(types.begin(), types.end());
    const bool named = !types.empty() && types.front() == server_name_extension;
    const size_t type_count = types.size();
    for (const uint16_t left_out : {server_name_extension, alpn_extension})
        types.erase(std::remove(types.begin(), types.end(), left_out), types.end());

    std::string details = hex_list(types);
    if (const Numbers algorithms = numbers_in(signature_algorithms); !algorithms.empty())
        details += "_" + hex_list(algorithms);
    return fmt::format("t{}{}{:02}{:02}{}_{}_{}", ja4_version(version()), named ? 'd' : 'i',
                       std::min<size_t>(suites.size(), 99), std::min<size_t>(type_count, 99),
                       ja4_alpn(FieldReader(alpn_list).counted(1).text()),
                       ja4_hash(hex_list(suites)), ja4_hash(details));
}

std::string tls_version_name(uint16_t version) {
    constexpr const char *names[] = {"SSLv3", "TLSv1", "TLS 1.1", "TLS 1.2", "TLS 1.3"};
    if (version >= 0x0300 && version <= TlsHello::tls_1_3)
        return names[version & 0xFF];
    return fmt::format("{:#06x}", version);
}

} // namespace weir::proto
