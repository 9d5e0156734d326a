#include "proto/dns/record_data.hh"

#include <fmt/format.h>

#include <map>
#include <optional>

#include "weir/byte_reader.hh"
#include "base/ip_address.hh"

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

std::optional<std::string> address_in(Bytes data, size_t size) {
    if (data.size != size)
        return std::nullopt;
    return address_text(data);
}

/// For the types whose data is one text.
std::optional<std::string> text_in(DataReader data, uint16_t type) {
    switch (type) {
    case a:
        return address_in(data.rest(), 4);
    case aaaa:
        return address_in(data.rest(), 16);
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

/// The type must be one that `is_structured`.
void write_structure(DataReader data, uint16_t type, FieldValue &out) {
    out.object([&] {
        if (type == soa) {
            out.member("mname").text(data.name());
            out.member("rname").text(data.name());
            for (const char *name : {"serial", "refresh", "retry", "expire", "minimum"})
                out.member(name).number(data.number(4));
        } else if (type == srv) {
            for (const char *name : {"priority", "weight", "port"})
                out.member(name).number(data.number(2));
            out.member("name").text(data.name());
        } else {
            out.member("algo").number(data.number(1));
            out.member("type").number(data.number(1));
            out.member("fingerprint").text(fmt::format("{:02x}", fmt::join(data.rest(), ":")));
        }
    });
}

void write_record(const DnsMessage &message, const DnsRecord &record, FieldValue &out) {
    out.member("rrname").text(message.name(record));
    out.member("rrtype").text(dns_type_name(record.type));
    out.member("ttl").number(record.ttl);
    if (is_structured(record.type)) {
        const char *name = record.type == soa ? "soa" : record.type == srv ? "srv" : "sshfp";
        write_structure({message, record}, record.type, out.member(name));
    } else if (const auto text = text_in({message, record}, record.type)) {
        out.member("rdata").text(*text);
    }
}

} // namespace

void write_section(const DnsMessage &message, DnsMessage::Section section, FieldValue &out) {
    if (message.section(section).empty())
        return;
    out.list([&] {
        for (const DnsRecord &record : message.section(section))
            out.object([&] { write_record(message, record, out); });
    });
}

void write_grouped_answers(const DnsMessage &message, FieldValue &out) {
    std::map<uint16_t, std::vector<DataReader>> groups;
    for (const DnsRecord &record : message.section(DnsMessage::answers))
        if (is_structured(record.type) || text_in({message, record}, record.type))
            groups[record.type].emplace_back(message, record);
    if (groups.empty())
        return;
    out.object([&] {
        for (const auto &group : groups) {
            const std::string name = dns_type_name(group.first);
            out.member(name).list([&] {
                for (const DataReader &data : group.second) {
                    if (const auto text = text_in(data, group.first))
                        out.text(*text);
                    else
                        write_structure(data, group.first, out);
                }
            });
        }
    });
}

} // namespace weir::proto
