#include "proto/quic/fields.hh"

#include "base/md5.hh"
#include "proto/quic/extensions.hh"

namespace weir::proto {
namespace {

constexpr EventNumbers of_quic_client = {quic_event::client_packet};
constexpr EventNumbers of_quic_server = {quic_event::server_packet};

constexpr std::string QuicDetail::*summarised_texts[] = {
    &QuicDetail::server_name, &QuicDetail::user_agent, &QuicDetail::ja3_text,
    &QuicDetail::ja3s_text, &QuicDetail::ja4};

FieldSpec quic_text(std::string_view name, std::string_view meaning,
                    std::string QuicDetail::*text) {
    return field<QuicDetail>(name, meaning, [text](const QuicDetail &quic) {
        return (quic.*text).empty() ? std::nullopt : std::optional<std::string_view>(quic.*text);
    });
}

FieldSpec quic_hash(std::string_view name, std::string_view meaning,
                    std::string QuicDetail::*text) {
    return field<QuicDetail>(name, meaning, [text](const QuicDetail &quic) {
        return (quic.*text).empty() ? std::nullopt : std::optional(md5_hex(quic.*text));
    });
}

std::optional<std::string> version_bytes(const QuicDetail &quic) {
    if (!quic.has_long_header)
        return std::nullopt;
    std::string bytes;
    for (const int shift : {24, 16, 8, 0})
        bytes += static_cast<char>(quic.version.number >> shift);
    return bytes;
}

FieldSpec cyu_list(std::string_view name, std::string_view meaning,
                   void (*write)(const std::string &text, FieldValue &)) {
    return structured_field<QuicDetail>(name, meaning,
                                        [write](const QuicDetail &quic, FieldValue &out) {
                                            if (!quic.cyu_texts.empty())
                                                out.list([&] {
                                                    for (const std::string &text : quic.cyu_texts)
                                                        write(text, out);
                                                });
                                        });
}

void write_cyu(const std::string &text, FieldValue &out) {
    out.object([&] {
        out.member("hash").text(md5_hex(text));
        out.member("string").text(text);
    });
}

void write_quic_extensions(const QuicDetail &quic, FieldValue &out) {
    write_hello_extensions(ascii::bytes_of(quic.extensions), !quic.ja3_text.empty(), out);
}

std::vector<FieldSpec> quic_fields() {
    return {
        field<QuicDetail>("version",
                          "The version, such as `1`, `v2` or `Q046`. Most are in hexadecimal.",
                          [](const QuicDetail &quic) { return quic.version.name(); })
            .in_flow_record(),
        field<QuicDetail>("version_bytes", "The four bytes of the version in a long header.",
                          version_bytes)
            .not_logged()
            .as_buffer({{"quic.version"}}),
        quic_text("sni", "The server name that the client asks for.", &QuicDetail::server_name)
            .in_flow_record()
            .as_buffer({{"quic.sni"}, of_quic_client}),
        quic_text("ua", "The user agent in a hello of Google's QUIC.", &QuicDetail::user_agent)
            .in_flow_record()
            .as_buffer({{"quic.ua"}, of_quic_client}),
        cyu_list("cyu",
                 "The `hash` and `string` of the CYU fingerprint of each hello of Google's QUIC.",
                 write_cyu),
        cyu_list("cyu_hashes", "The hash of each CYU fingerprint.",
                 [](const std::string &text, FieldValue &out) { out.text(md5_hex(text)); })
            .not_logged()
            .as_buffer({{"quic.cyu.hash"}, of_quic_client}),
        cyu_list("cyu_strings", "The text that each CYU fingerprint is the hash of.",
                 [](const std::string &text, FieldValue &out) { out.text(text); })
            .not_logged()
            .as_buffer({{"quic.cyu.string"}, of_quic_client}),
        quic_hash("ja3", "The JA3 fingerprint of the client.", &QuicDetail::ja3_text)
            .logged_as("ja3.hash")
            .in_flow_record()
            .as_buffer({{"ja3.hash", "ja3_hash"}, of_quic_client}),
        quic_text("ja3_string", "The text that `ja3` is the hash of.", &QuicDetail::ja3_text)
            .logged_as("ja3.string")
            .as_buffer({{"ja3.string", "ja3_string"}, of_quic_client}),
        quic_hash("ja3s", "The JA3S fingerprint of the server.", &QuicDetail::ja3s_text)
            .logged_as("ja3s.hash")
            .in_flow_record()
            .as_buffer({{"ja3s.hash"}, of_quic_server}),
        quic_text("ja3s_string", "The text that `ja3s` is the hash of.", &QuicDetail::ja3s_text)
            .logged_as("ja3s.string")
            .as_buffer({{"ja3s.string"}, of_quic_server}),
        quic_text("ja4", "The JA4 fingerprint of the client.", &QuicDetail::ja4)
            .in_flow_record()
            .as_buffer({{"ja4.hash", "ja4_hash"}, of_quic_client}),
        structured_field<QuicDetail>(
            "extensions",
            "The `name` and `type` of each extension of the hello, and the `values` of those for "
            "names, protocols, versions and signatures.",
            write_quic_extensions),
    };
}

} // namespace

size_t QuicDetail::footprint() const {
    size_t size = cyu_texts.capacity() * sizeof(std::string);
    for (const auto text : summarised_texts)
        size += (this->*text).capacity();
    for (const std::string &text : cyu_texts)
        size += text.capacity();
    return size;
}

void QuicDetail::update(const QuicDetail &later) {
    number = later.number;
    if (later.version.number != 0)
        version = later.version;
    for (const auto text : summarised_texts)
        if (!(later.*text).empty())
            this->*text = later.*text;
    if (!later.cyu_texts.empty())
        cyu_texts = later.cyu_texts;
}

Schema quic_schema() {
    return {"quic",
            "The handshake of QUIC, on any port. An event is raised for each packet that names its "
            "version, "
            "until its sender's TLS hello is whole. The packet that completes a hello has the "
            "hello's fields.",
            {{"client_packet", "The client has sent such a packet.", EventSpec::message, true,
              to_server},
             {"server_packet", "The server has sent such a packet.", EventSpec::message, true,
              to_client}},
            quic_fields()};
}

} // namespace weir::proto
