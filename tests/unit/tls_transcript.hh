// Builds TLS records, and writes down what the parser finds in them.
#pragma once

#include <fmt/format.h>

#include "conversation.hh"
#include "proto/tls/parser.hh"

namespace weir::test {

using namespace proto;

inline std::string tls_record(uint8_t type, const std::string &body) {
    return number(1, type) + number(2, 0x0303) + counted(2, body);
}
inline std::string tls_message(uint8_t type, const std::string &body) {
    return number(1, type) + counted(3, body);
}
inline std::string tls_extension(uint16_t type, const std::string &data = "") {
    return number(2, type) + counted(2, data);
}
inline std::string tls_list(std::initializer_list<uint16_t> values) {
    std::string list;
    for (const uint16_t value : values)
        list += number(2, value);
    return list;
}

/// Has the ciphers and extensions of the example in JA4's specification, and some GREASE.
inline std::string client_hello() {
    std::string extensions =
        tls_extension(0x1A1A) +
        tls_extension(0, counted(2, number(1, 0) + counted(2, "example.org"))) +
        tls_extension(16, counted(2, counted(1, "h2") + counted(1, "http/1.1"))) +
        tls_extension(10, counted(2, tls_list({0x2A2A, 29, 23}))) +
        tls_extension(11, counted(1, number(1, 0))) +
        tls_extension(13, counted(2, tls_list({0x0403, 0x0804, 0x0401, 0x0503, 0x0805, 0x0501,
                                               0x0806, 0x0601}))) +
        tls_extension(43, counted(1, tls_list({0xFAFA, 0x0304, 0x0303})));
    for (const uint16_t type : {5, 18, 21, 23, 27, 35, 45, 51, 0x4469, 0xFF01})
        extensions += tls_extension(type);
    const std::string ciphers =
        tls_list({0x0A0A, 0x1301, 0x1302, 0x1303, 0xC02B, 0xC02F, 0xC02C, 0xC030, 0xCCA9, 0xCCA8,
                  0xC013, 0xC014, 0x009C, 0x009D, 0x002F, 0x0035});
    return tls_message(1, number(2, 0x0303) + std::string(32, 'r') + counted(1, "") +
                              counted(2, ciphers) + counted(1, number(1, 0)) +
                              counted(2, extensions));
}

inline std::string server_hello(uint16_t version,
                                const std::string &random = std::string(32, 'r')) {
    return tls_message(2, number(2, 0x0303) + random + counted(1, "") + number(3, 0x130100) +
                              counted(2, tls_extension(43, number(2, version))));
}

inline std::string certificates(const std::string &first) {
    return tls_message(11, counted(3, counted(3, first) + counted(3, "issuer")));
}

/// Has only the elements that are read, and a subject of one common name.
inline std::string x509(const std::string &subject) {
    const auto element = [](uint8_t tag, const std::string &contents) {
        return number(1, tag) + counted(1, contents);
    };
    const auto name = [&](const std::string &text) {
        return element(0x30, element(0x31, element(0x30, element(6, number(3, 0x550403)) +
                                                             element(12, text))));
    };
    const std::string date = element(23, "200101000000Z");
    return element(0x30, element(0x30, element(2, "1") + element(0x30, "") + name("issuer") +
                                           element(0x30, date + date) + name(subject)));
}

inline std::string ssl2_record(uint8_t type, const std::string &body) {
    return number(2, 0x8000 + 1 + body.size()) + number(1, type) + body;
}
inline std::string ssl2_client_hello(uint16_t version) {
    return ssl2_record(1,
                       tls_list({version, 3, 0, 16}) + number(3, 0x010080) + std::string(16, 'c'));
}
inline std::string ssl2_server_hello(const std::string &certificate) {
    const auto size = static_cast<uint16_t>(certificate.size());
    return ssl2_record(4, tls_list({1, 2, size, 3, 16}) + certificate + number(3, 0x010080) +
                              std::string(16, 'i'));
}

class TlsTranscript final : public TlsHandler {
  public:
    explicit TlsTranscript(const ParserLimits &limits = {}) : parser(limits, counters) {}

    template <typename Size>
    const std::string &run(const std::vector<Turn> &turns, Size &&size, bool midstream = false) {
        play(turns, size, [&](Direction direction, const Chunk &chunk) {
            parser.feed(flow, direction, chunk, *this, midstream);
        });
        return text;
    }

    void on_hello(const TlsHello &hello) override {
        text += fmt::format("<{}{}>", hello.server_name,
                            hello.of_client ? "" : tls_version_name(hello.version()));
        details += fmt::format("{} {} {};", hello.ja3_text(), hello.of_client ? hello.ja4() : "-",
                               fmt::join(hello.alpns(), ","));
    }
    void on_certificates(const CertificateChain &chain, bool of_client) override {
        text += fmt::format("[{}{}]", of_client ? "client " : "", chain.front().text());
        for (const Bytes der : chain)
            details += Certificate::parse(der).value_or(Certificate()).subject;
    }
    void on_key_exchange(bool of_client) override { text += of_client ? "k" : "K"; }
    void on_encrypted() override { text += "$"; }
    void on_anomaly(Anomaly anomaly) override { text += mark_of(anomaly); }

    ParserCounters counters;
    TlsParser parser;
    TlsFlow flow{};
    std::string text;
    std::string details;
};

} // namespace weir::test
