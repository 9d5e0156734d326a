// One DNS message.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "weir/bytes.hh"

namespace weir::proto {

/// A question has neither a TTL nor data.
struct DnsRecord {
    uint32_t ttl = 0;
    uint16_t name_at = 0;
    uint16_t data_at = 0;
    uint16_t data_size = 0;
    uint16_t type = 0;
    uint16_t record_class = 0;
};

/// It borrows the bytes that it parsed.
class DnsMessage {
  public:
    static constexpr size_t header_size = 12;
    /// The most compression pointers that one name may go through.
    static constexpr unsigned pointer_limit = 64;

    /// The highest opcode that has been assigned.
    static constexpr unsigned last_opcode = 6;

    enum Section : uint8_t { questions, answers, authorities, additionals };
    enum class Fault : uint8_t { none, malformed, too_many_pointers };

    struct Records {
        const DnsRecord *first, *last;

        const DnsRecord *begin() const { return first; }
        const DnsRecord *end() const { return last; }
        bool empty() const { return first == last; }
    };

    /// Whether a message of `size` bytes, with at least one entry, could have this header.
    static bool may_begin(Bytes header, size_t size);

    /// After a fault, the message holds the entries that came before it. The other functions may be
    /// called only if `wire` had a whole header.
    Fault parse(Bytes wire);
    /// Makes the message refer to `wire`, which must be a copy of the bytes that it parsed.
    void move_to(Bytes wire) { _wire = wire; }

    Bytes wire() const { return _wire; }
    uint16_t id() const { return _wire.be16(0); }
    uint16_t flags() const { return _wire.be16(2); }
    bool is_response() const { return flags() >> 15 != 0; }
    unsigned opcode() const { return flags() >> 11 & 0xF; }
    /// With the eight upper bits that EDNS adds (RFC 6891).
    unsigned rcode() const;
    Records section(Section which) const;
    Bytes data(const DnsRecord &record) const {
        return _wire.after(record.data_at).first(record.data_size);
    }

    /// Moves `at` past a name, and adds its labels with dots between them to `text`, if given.
    Fault read_name(size_t &at, std::string *text) const;
    std::string name(const DnsRecord &record) const;
    /// Whether the message is likely to be DNS, and not other data that happens to parse. The test
    /// is more lenient on a usual DNS port.
    bool is_plausible(bool on_usual_port) const;

  private:
    Bytes _wire;
    std::vector<DnsRecord> _records;
    std::array<size_t, 4> _section_ends{};
    size_t _parsed_size = 0;
};

/// As Suricata spells them: a mnemonic, or else the number.
std::string dns_type_name(uint16_t type);
std::string dns_rcode_name(unsigned rcode);

} // namespace weir::proto
