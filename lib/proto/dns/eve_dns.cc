#include "proto/dns/eve_dns.hh"

#include <arpa/inet.h>
#include <map>
#include <optional>

#include "base/byte_reader.hh"

namespace weir::proto {
namespace {

enum Type : uint16_t {
    a = 1,
    ns = 2,
    cname = 5,
    soa = 6,
    null = 10,
    ptr = 12,
    mx = 15,
    txt = 16,
    aaaa = 28,
    srv = 33,
    dname = 39,
    sshfp = 44
};

constexpr int format_version = 2;

/// Reads the fields of one record's data. What is not there is zero or empty.
class DataReader : public FieldReader {
  public:
    DataReader(const DnsMessage &message, const DnsRecord &record)
        : FieldReader(message.data(record)), _message(message),
          _end(record.data_at + record.data_size) {}

    std::string name() {
        const size_t begin = _end - rest().size;
        size_t at = begin;
        std::string text;
        const bool good = _message.read_name(at, &text) == DnsMessage::Fault::none;
        bytes(at - begin);
        return good && !overran() ? text : "";
    }

  private:
    const DnsMessage &_message;
    size_t _end;
};

std::optional<std::string> address_in(Bytes data, int family) {
    char text[INET6_ADDRSTRLEN];
    if (data.size != (family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr)))
        return std::nullopt;
    return inet_ntop(family, data.data, text, sizeof text);
}

/// For the types whose data is one text.
std::optional<std::string> text_in(DataReader data, uint16_t type) {
    switch (type) {
    case a:
        return address_in(data.rest(), AF_INET);
    case aaaa:
        return address_in(data.rest(), AF_INET6);
    case mx:
        data.number(2);
        return data.name();
    case ns:
    case cname:
    case ptr:
    case dname:
        return data.name();
    case null:
        return std::string(data.rest().text());
    case txt: {
        std::string text;
        while (!data.done())
            text += data.counted(1).text();
        return text;
    }
    default:
        return std::nullopt;
    }
}

bool is_structured(uint16_t type) {
    return type == soa || type == srv || type == sshfp;
}

/// Adds nothing unless the type `is_structured`.
void add_structure(output::JsonWriter &json, DataReader data, uint16_t type, bool named) {
    if (type == soa)
        json.object(named ? "soa" : "", [&] {
            json.text("mname", data.name());
            json.text("rname", data.name());
            for (const char *name : {"serial", "refresh", "retry", "expire", "minimum"})
                json.number(name, data.number(4));
        });
    else if (type == srv)
        json.object(named ? "srv" : "", [&] {
            for (const char *name : {"priority", "weight", "port"})
                json.number(name, data.number(2));
            json.text("name", data.name());
        });
    else if (type == sshfp)
        json.object(named ? "sshfp" : "", [&] {
            json.number("algo", data.number(1));
            json.number("type", data.number(1));
            json.text("fingerprint", fmt::format("{:02x}", fmt::join(data.rest(), ":")));
        });
}

void add_name_and_type(output::JsonWriter &json, const DnsMessage &message,
                       const DnsRecord &record) {
    json.text("rrname", message.name(record));
    json.text("rrtype", dns_type_name(record.type));
}

void add_section(output::JsonWriter &json, std::string_view name, const DnsMessage &message,
                 DnsMessage::Section section) {
    if (message.section(section).empty())
        return;
    json.array(name, [&] {
        for (const DnsRecord &record : message.section(section))
            json.object({}, [&] {
                add_name_and_type(json, message, record);
                json.number("ttl", record.ttl);
                if (const auto text = text_in({message, record}, record.type))
                    json.text("rdata", *text);
                add_structure(json, {message, record}, record.type, true);
            });
    });
}

void add_grouped(output::JsonWriter &json, const DnsMessage &message) {
    std::map<uint16_t, std::vector<DataReader>> groups;
    for (const DnsRecord &record : message.section(DnsMessage::answers))
        if (is_structured(record.type) || text_in({message, record}, record.type))
            groups[record.type].emplace_back(message, record);
    if (groups.empty())
        return;
    json.object("grouped", [&] {
        for (const auto &group : groups)
            json.array(dns_type_name(group.first), [&] {
                for (const DataReader &data : group.second) {
                    if (const auto text = text_in(data, group.first))
                        json.text({}, *text);
                    add_structure(json, data, group.first, false);
                }
            });
    });
}

} // namespace

void add_dns_query(output::JsonWriter &json, const DnsMessage &message, const DnsRecord *question,
                   uint64_t number) {
    json.object("dns", [&] {
        json.number("version", format_version);
        json.text("type", "query");
        json.number("id", message.id());
        if (question)
            add_name_and_type(json, message, *question);
        json.number("tx_id", number);
        json.number("opcode", message.opcode());
    });
}

void add_dns_answer(output::JsonWriter &json, const DnsMessage &message) {
    static constexpr std::pair<const char *, uint16_t> flags[] = {{"qr", 0x8000}, {"aa", 0x0400},
                                                                  {"tc", 0x0200}, {"rd", 0x0100},
                                                                  {"ra", 0x0080}, {"z", 0x0040}};
    json.object("dns", [&] {
        json.number("version", format_version);
        json.text("type", "answer");
        json.number("id", message.id());
        json.text("flags", fmt::format("{:x}", message.flags()));
        for (const auto &[name, bit] : flags)
            json.flag_if(name, (message.flags() & bit) != 0);
        json.number("opcode", message.opcode());
        if (const auto questions = message.section(DnsMessage::questions); !questions.empty())
            add_name_and_type(json, message, *questions.begin());
        json.text("rcode", dns_rcode_name(message.rcode()));
        add_section(json, "answers", message, DnsMessage::answers);
        add_grouped(json, message);
        add_section(json, "authorities", message, DnsMessage::authorities);
    });
}

} // namespace weir::proto
