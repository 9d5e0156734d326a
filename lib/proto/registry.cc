// The list of application protocols.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "weir/protocol.hh"

/// The result of the function `NAME_protocol`, which the folder of that name defines.
#define BUILT_IN(name)                                                                             \
    [] {                                                                                           \
        extern const Protocol &name##_protocol();                                                  \
        return &name##_protocol();                                                                 \
    }()

namespace weir::proto {

/// Parsers that read the same stream are called in this order. A protocol that can open a tunnel comes
/// before those that may be inside one.
static std::vector<const Protocol *> &registry() {
    // clang-format off
    static std::vector<const Protocol *> all = {
        BUILT_IN(mime),
        BUILT_IN(http),
        BUILT_IN(http2),
        BUILT_IN(smtp),
        BUILT_IN(ftp),
        BUILT_IN(ftp_data),
        BUILT_IN(dhcp),
        BUILT_IN(sip),
        BUILT_IN(smb),
        BUILT_IN(dcerpc),
        BUILT_IN(krb5),
        BUILT_IN(tls),
        BUILT_IN(dns),
        BUILT_IN(ssh),
        BUILT_IN(quic),
        BUILT_IN(dtls),
    };
    // clang-format on
    return all;
}

const std::vector<const Protocol *> &protocols() {
    return registry();
}

const Protocol *find_protocol(std::string_view name) {
    for (const Protocol *protocol : protocols())
        if (protocol->name == name)
            return protocol;
    return nullptr;
}

void register_protocol(const Protocol &protocol) {
    const auto refuse = [&](std::string_view reason) {
        throw std::invalid_argument(fmt::format("the protocol '{}' {}", protocol.name, reason));
    };
    // Records hold these names without escaping them.
    const auto check_name = [&](std::string_view name) {
        const auto is_allowed = [](unsigned char c) {
            return std::isalnum(c) != 0 || c == '_' || c == '.';
        };
        if (name.empty() || !std::all_of(name.begin(), name.end(), is_allowed))
            refuse(fmt::format("has the name '{}'; use letters, digits and underscores", name));
    };
    if (find_protocol(protocol.name) == &protocol)
        return;
    check_name(protocol.name);
    check_name(protocol.event_type());
    for (const FieldSpec &field : protocol.fields)
        check_name(field.eve_name.empty() ? field.name : field.eve_name);
    // A record has its fields under the protocol's name, beside these members.
    for (const char *member : {"timestamp", "flow_id", "event_type", "vlan", "src_ip", "src_port",
                               "dest_ip", "dest_port", "proto", "app_proto", "tx_id"})
        if (protocol.name == member)
            refuse("has the name of a member of every record");
    if (protocol.name == "any")
        refuse("has the name that stands for all protocols");
    if (find_protocol(protocol.name))
        refuse("is registered already");
    if (!protocol.probe || !protocol.parser.construct)
        refuse("needs a probe and a parser");
    if (protocols().size() == max_protocols)
        refuse(fmt::format("is one more than the limit of {}", max_protocols));
    registry().push_back(&protocol);
}

} // namespace weir::proto
