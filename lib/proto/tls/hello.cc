#include "proto/tls/hello.hh"

#include <array>

#include <fmt/format.h>
#include <openssl/sha.h>

#include "base/ascii.hh"
#include "base/hex.hh"
#include "weir/byte_reader.hh"

namespace weir::proto {
namespace {

using Numbers = std::vector<uint16_t>;

constexpr uint16_t dtls_1_0 = 0xFEFF, dtls_1_2 = 0xFEFD, dtls_1_3 = 0xFEFC;

Numbers numbers_in(Bytes list) {
    Numbers numbers;
    numbers.reserve(list.size / 2);
    for (size_t at = 0; at + 2 <= list.size; at += 2)
        if (!TlsHello::is_grease(list.be16(at)))
            numbers.push_back(list.be16(at));
    return numbers;
}

Numbers types_of(Bytes extensions) {
    Numbers types;
    for (FieldReader cursor(extensions); !cursor.done(); cursor.counted(2))
        if (const uint16_t type = cursor.number(2); !TlsHello::is_grease(type))
            types.push_back(type);
    return types;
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
    return hex_of({digest.data(), 6});
}

std::string_view ja4_version(uint16_t version) {
    constexpr std::string_view names[] = {"s3", "10", "11", "12", "13"};
    if (version == dtls_1_0 || version == dtls_1_2 || version == dtls_1_3)
        return version == dtls_1_0 ? "d1" : version == dtls_1_2 ? "d2" : "d3";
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

std::string TlsHello::ja3_text() const {
    if (carrier == Carrier::ssl2)
        return {};
    std::string text = fmt::format("{},{},{}", legacy_version, fmt::join(numbers_in(ciphers), "-"),
                                   fmt::join(types_of(extensions), "-"));
    if (of_client)
        text += fmt::format(",{},{}", fmt::join(numbers_in(groups), "-"),
                            fmt::join(point_formats, "-"));
    return text;
}

std::string TlsHello::ja4() const {
    if (carrier == Carrier::ssl2)
        return {};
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
    const char transport = carrier == Carrier::quic ? 'q' : carrier == Carrier::dtls ? 'd' : 't';
    return fmt::format("{}{}{}{:02}{:02}{}_{}_{}", transport, ja4_version(version()),
                       named ? 'd' : 'i', std::min<size_t>(suites.size(), 99),
                       std::min<size_t>(type_count, 99),
                       ja4_alpn(FieldReader(alpn_list).counted(1).text()),
                       ja4_hash(hex_list(suites)), ja4_hash(details));
}

std::string tls_version_name(uint16_t version) {
    constexpr const char *names[] = {"SSLv3", "TLSv1", "TLS 1.1", "TLS 1.2", "TLS 1.3"};
    if (version >= 0x0300 && version <= TlsHello::tls_1_3)
        return names[version & 0xFF];
    const unsigned major = version >> 8;
    const unsigned draft = version & 0xFF;
    if (major == 0x7F && draft != 0 && draft <= 28)
        return draft < 16 ? "TLS 1.3 draft-<16" : fmt::format("TLS 1.3 draft-{}", draft);
    if (major == 0xFB && draft >= 20 && draft <= 26) // Facebook's numbers for the drafts
        return fmt::format("TLS 1.3 draft-{}-fb", draft);
    if (version == dtls_1_0 || version == dtls_1_2 || version == dtls_1_3)
        return fmt::format("DTLS 1.{}", dtls_1_0 - version);
    return version == TlsHello::ssl_2 ? "SSLv2" : fmt::format("{:#06x}", version);
}

uint16_t logged_version(const TlsHello &hello) {
    constexpr uint16_t first_draft = 0x7F01;
    const bool is_early_draft =
        hello.legacy_version == TlsHello::tls_1_3 && hello.supported_versions.empty();
    return is_early_draft ? first_draft : hello.version();
}

bool hides_certificates(uint16_t version) {
    return version >= TlsHello::tls_1_3 && version != dtls_1_0 && version != dtls_1_2;
}

} // namespace weir::proto
