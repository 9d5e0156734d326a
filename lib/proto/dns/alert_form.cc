// The `dns` object of an alert, which has the fields of the record one level further down.
#include "proto/dns/fields.hh"

namespace weir::proto {
namespace {

/// Gives those of the named fields that the message has. A flag is given only if it is set.
void give_dns_fields(const DnsDetail &dns, std::initializer_list<std::string_view> names,
                     FieldValue &object) {
    struct Members final : Fields {
        explicit Members(FieldValue &object) : out(object) {}
        void number(std::string_view name, uint64_t value) override {
            out.member(name).number(value);
        }
        void flag(std::string_view name, bool value) override {
            if (value)
                out.member(name).flag(value);
        }
        void text(std::string_view name, std::string_view value) override {
            out.member(name).text(value);
        }
        FieldValue &out;
    } members(object);
    for (const std::string_view name : names) {
        NamedValue value(name, members);
        dns.schema->find_field(name)->get(dns, value);
    }
}

} // namespace

bool DnsDetail::describe_in_alert(FieldValue &object) const {
    give_dns_fields(*this, {"version"}, object);
    if (message.is_response()) {
        object.member("answer").object([&] {
            give_dns_fields(*this,
                            {"version", "type", "id", "flags", "qr", "aa", "tc", "rd", "ra", "z",
                             "opcode", "rrname", "rrtype", "rcode"},
                            object);
        });
        return true;
    }
    object.member("query").list([&] {
        for_each_record([&](const Transaction &) {
            object.object([&] {
                give_dns_fields(*this, {"type", "id", "rrname", "rrtype", "tx_id", "opcode"},
                                object);
            });
        });
    });
    return true;
}

} // namespace weir::proto
