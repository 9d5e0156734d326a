// The names are those of Suricata's `dhcp` object, with its extended logging.
#include "proto/dhcp/fields.hh"

#include <fmt/format.h>

#include "base/ascii.hh"
#include "base/ip_address.hh"

namespace weir::proto {
namespace {

namespace dhcp_option {
enum : uint8_t {
    subnet_mask = 1,
    routers = 3,
    dns_servers = 6,
    hostname = 12,
    requested_ip = 50,
    lease_time = 51,
    message_type = 53,
    parameters = 55,
    renewal_time = 58,
    rebinding_time = 59,
    vendor_class = 60,
    client_id = 61,
};
} // namespace dhcp_option

std::string hex_with_colons(Bytes bytes) {
    return fmt::format("{:02x}", fmt::join(bytes, ":"));
}

/// A function of a message that gives what `convert` makes of an option with at least `size` bytes.
template <typename Convert>
auto from_option(uint8_t code, size_t size, Convert convert) {
    return [=](const DhcpDetail &dhcp) {
        const std::optional<std::string> value = dhcp.message.option(code);
        return value && value->size() >= size ? std::optional(convert(ascii::bytes_of(*value)))
                                              : std::nullopt;
    };
}

auto seconds_option(uint8_t code) {
    return from_option(code, 4, [](Bytes value) { return value.be32(0); });
}

auto address_option(uint8_t code) {
    return from_option(code, 4, [](Bytes value) { return address_text(value.first(4)); });
}

auto text_option(uint8_t code) {
    return from_option(code, 1, [](Bytes value) { return std::string(value.text()); });
}

auto header_address(DhcpMessage::AddressField which, bool is_of_replies = false) {
    return [=](const DhcpDetail &dhcp) {
        return is_of_replies && !dhcp.message.is_reply()
                   ? std::nullopt
                   : std::optional(address_text(dhcp.message.address(which)));
    };
}

/// `name_of_item` gives the text for each `size` bytes of the option, or an empty one to skip them.
FieldSpec option_list(std::string_view name, std::string_view meaning, uint8_t code, size_t size,
                      std::string (*name_of_item)(Bytes)) {
    return structured_field<DhcpDetail>(
        name, meaning, [=](const DhcpDetail &dhcp, FieldValue &out) {
            const std::string value = dhcp.message.option(code).value_or("");
            std::vector<std::string> items;
            for (Bytes rest = ascii::bytes_of(value); rest.size >= size; rest = rest.after(size))
                if (std::string item = name_of_item(rest.first(size)); !item.empty())
                    items.push_back(std::move(item));
            out.texts(items);
        });
}

std::string_view dhcp_type_name(Bytes value) {
    static constexpr std::string_view names[] = {
        "unknown", "discover", "offer", "request", "decline", "ack", "nak", "release", "inform"};
    return names[value[0] < std::size(names) ? value[0] : 0];
}

std::string dhcp_parameter_name(Bytes code) {
    static constexpr std::pair<uint8_t, std::string_view> names[] = {
        {1, "subnet_mask"},  {3, "router"},      {6, "dns_server"},        {15, "domain"},
        {35, "arp_timeout"}, {42, "ntp_server"}, {66, "tftp_server_name"}, {150, "tftp_server_ip"}};
    for (const auto &[known, name] : names)
        if (known == code[0])
            return std::string(name);
    return {};
}

std::vector<FieldSpec> dhcp_fields() {
    using namespace dhcp_option;
    return {
        field<DhcpDetail>("type", "`request` from a client or a relay, or `reply` from a server.",
                          [](const DhcpDetail &dhcp) {
                              return std::string_view(dhcp.message.is_reply() ? "reply"
                                                                              : "request");
                          }),
        field<DhcpDetail>("id", "The number that pairs a reply with its request.",
                          [](const DhcpDetail &dhcp) { return dhcp.message.id(); }),
        field<DhcpDetail>("client_mac", "The client's hardware address.",
                          [](const DhcpDetail &dhcp) {
                              return hex_with_colons(dhcp.message.hardware_address());
                          }),
        field<DhcpDetail>("assigned_ip", "The address that the server gives the client.",
                          header_address(DhcpMessage::assigned)),
        field<DhcpDetail>("client_ip", "The address that the client has already.",
                          header_address(DhcpMessage::client)),
        field<DhcpDetail>("relay_ip", "In a reply, the relay's address.",
                          header_address(DhcpMessage::relay, true)),
        field<DhcpDetail>("next_server_ip", "In a reply, the server to boot from.",
                          header_address(DhcpMessage::next_server, true)),
        field<DhcpDetail>("dhcp_type",
                          "`discover`, `offer`, `request`, `decline`, `ack`, `nak`, `release`, "
                          "`inform` or `unknown`.",
                          from_option(message_type, 1, dhcp_type_name)),
        field<DhcpDetail>(
            "client_id", "The client's identifier in hexadecimal, without its type.",
            from_option(client_id, 2, [](Bytes value) { return hex_with_colons(value.after(1)); })),
        field<DhcpDetail>("hostname", "The client's name.", text_option(hostname)),
        field<DhcpDetail>("vendor_class_identifier", "The kind of client, such as `MSFT 5.0`.",
                          text_option(vendor_class)),
        field<DhcpDetail>("requested_ip", "The address that the client asks for.",
                          address_option(requested_ip)),
        option_list("params", "The well-known options that the client asks for.", parameters, 1,
                    dhcp_parameter_name),
        field<DhcpDetail>("lease_time", "For how many seconds the address is given.",
                          seconds_option(lease_time)),
        field<DhcpDetail>("renewal_time",
                          "After how many seconds the client asks its server again.",
                          seconds_option(renewal_time)),
        field<DhcpDetail>("rebinding_time", "After how many seconds the client asks any server.",
                          seconds_option(rebinding_time)),
        field<DhcpDetail>("subnet_mask", "The mask of the client's network.",
                          address_option(subnet_mask)),
        option_list("routers", "The addresses of the routers.", routers, 4, address_text),
        option_list("dns_servers", "The addresses of the name servers.", dns_servers, 4,
                    address_text),
    };
}

} // namespace

Schema dhcp_schema() {
    return {
        "dhcp",
        "DHCP on any port, and BOOTP on ports 67 and 68. Each message has a record, whose "
        "`src_ip`\n"
        "is its sender. An option that is split into several is joined, and options are also read\n"
        "from the `sname` and `file` fields. An option that is cut short is a `bad_message` error.",
        {{"to_server",
          "A message from the end that began the flow. A reply that is broadcast "
          "begins a flow of its own.",
          EventSpec::message, true, to_server},
         {"to_client", "A message from the other end.", EventSpec::message, true, to_client}},
        dhcp_fields(),
        Schema::every_event,
        {number_test<DhcpDetail>({{"dhcp.leasetime"}}, "Compares `lease_time`.", "<3",
                                 seconds_option(dhcp_option::lease_time)),
         number_test<DhcpDetail>({{"dhcp.renewal_time"}}, "Compares `renewal_time`.", "<3",
                                 seconds_option(dhcp_option::renewal_time)),
         number_test<DhcpDetail>({{"dhcp.rebinding_time"}}, "Compares `rebinding_time`.", "<3",
                                 seconds_option(dhcp_option::rebinding_time))}};
}

} // namespace weir::proto
