#include "proto/dns/message.hh"

#include <algorithm>
#include <utility>

#include "weir/byte_reader.hh"

namespace weir::proto {
namespace {

constexpr size_t longest_name = 255;
constexpr size_t longest_label = 63;
constexpr uint8_t pointer_mark = 0xC0;
constexpr size_t shortest_question = 5;
constexpr size_t shortest_record = 11;

uint16_t count_of(Bytes header, unsigned section) {
    return header.be16(4 + 2 * section);
}

/// NetBIOS has DNS's format, with each half byte of a name as a letter.
bool is_netbios_name(Bytes name) {
    const Bytes label = FieldReader(name).counted(1);
    return label.size == 32 && std::all_of(label.begin(), label.end(), [](uint8_t letter) {
               return letter >= 'A' && letter <= 'P';
           });
}

} // namespace

bool DnsMessage::may_begin(Bytes header, size_t size) {
    if (header.size < header_size)
        return false;
    const size_t records = size_t{count_of(header, answers)} + count_of(header, authorities) +
                           count_of(header, additionals);
    const size_t least =
        count_of(header, questions) * shortest_question + records * shortest_record;
    return least != 0 && header_size + least <= size;
}

DnsMessage::Fault DnsMessage::parse(Bytes wire) {
    _wire = wire.first(UINT16_MAX);
    _records.clear();
    _section_ends = {};
    if (wire.size < header_size)
        return Fault::malformed;

    size_t at = header_size;
    for (unsigned section = questions; section <= additionals; ++section) {
        for (unsigned left = count_of(_wire, section); left > 0; --left) {
            DnsRecord record;
            record.name_at = at;
            if (const Fault fault = read_name(at, nullptr); fault != Fault::none)
                return fault;
            FieldReader cursor(_wire.after(at));
            record.type = cursor.number(2);
            record.record_class = cursor.number(2);
            if (section != questions) {
                record.ttl = cursor.number(4);
                record.data_size = cursor.counted(2).size;
            }
            if (cursor.overran())
                return Fault::malformed;
            at = _wire.size - cursor.rest().size;
            record.data_at = at - record.data_size;
            _records.push_back(record);
            std::fill(_section_ends.begin() + section, _section_ends.end(), _records.size());
        }
    }
    _parsed_size = at;
    return Fault::none;
}

unsigned DnsMessage::rcode() const {
    constexpr uint16_t opt = 41;
    const unsigned lower = flags() & 0xF;
    for (const DnsRecord &record : section(additionals))
        if (record.type == opt)
            return record.ttl >> 24 << 4 | lower;
    return lower;
}

DnsMessage::Records DnsMessage::section(Section which) const {
    return {_records.data() + (which == questions ? 0 : _section_ends[which - 1]),
            _records.data() + _section_ends[which]};
}

DnsMessage::Fault DnsMessage::read_name(size_t &at, std::string *text) const {
    FieldReader cursor(_wire.after(at));
    for (size_t size = 1, pointers = 0;;) {
        const size_t count = cursor.number(1);
        const bool is_pointer = count >= pointer_mark;
        const Bytes label = cursor.bytes(is_pointer ? 1 : count);
        if (cursor.overran())
            return Fault::malformed;
        if (pointers == 0)
            at = _wire.size - cursor.rest().size;
        if (count == 0)
            return Fault::none;

        if (is_pointer) {
            if (++pointers > pointer_limit)
                return Fault::too_many_pointers;
            cursor = FieldReader(_wire.after((count - pointer_mark) << 8 | label[0]));
            continue;
        }
        if (count > longest_label || size + count + 1 > longest_name)
            return Fault::malformed;
        if (text)
            text->append(size == 1 ? "" : ".").append(label.text());
        size += count + 1;
    }
}

std::string DnsMessage::name(const DnsRecord &record) const {
    std::string text;
    size_t at = record.name_at;
    read_name(at, &text);
    return text;
}

bool DnsMessage::is_plausible(bool on_usual_port) const {
    if (_records.empty())
        return false;
    if (on_usual_port)
        return true;
    const DnsRecord &first = _records.front();
    // Multicast DNS has a flag in the top bit.
    const uint16_t record_class = first.record_class & 0x7FFF;
    const bool known_class = record_class == 1 || record_class == 3 || record_class == 255;
    // Zeros and small numbers parse easily, so an odd message must be right in every other way.
    const bool named = _wire[first.name_at] != 0;
    const bool exact = _parsed_size == _wire.size;
    constexpr uint16_t recursion_and_dnssec = 0x0130;
    const bool plain_query = (flags() & ~recursion_and_dnssec) == 0 &&
                             _section_ends[questions] == 1 && _section_ends[authorities] == 1;
    const bool is_regular =
        opcode() <= last_opcode ? named || exact || plain_query : named && exact;
    return known_class && first.type != 0 && is_regular &&
           !is_netbios_name(_wire.after(first.name_at));
}

std::string dns_type_name(uint16_t type) {
    static constexpr std::pair<uint16_t, const char *> names[] = {
        {1, "A"},     {2, "NS"},      {5, "CNAME"},    {6, "SOA"},       {10, "NULL"},
        {11, "WKS"},  {12, "PTR"},    {13, "HINFO"},   {15, "MX"},       {16, "TXT"},
        {17, "RP"},   {18, "AFSDB"},  {24, "SIG"},     {25, "KEY"},      {28, "AAAA"},
        {29, "LOC"},  {33, "SRV"},    {35, "NAPTR"},   {37, "CERT"},     {39, "DNAME"},
        {41, "OPT"},  {43, "DS"},     {44, "SSHFP"},   {45, "IPSECKEY"}, {46, "RRSIG"},
        {47, "NSEC"}, {48, "DNSKEY"}, {49, "DHCID"},   {50, "NSEC3"},    {51, "NSEC3PARAM"},
        {52, "TLSA"}, {59, "CDS"},    {60, "CDNSKEY"}, {64, "SVCB"},     {65, "HTTPS"},
        {99, "SPF"},  {249, "TKEY"},  {250, "TSIG"},   {251, "IXFR"},    {252, "AXFR"},
        {255, "ANY"}, {256, "URI"},   {257, "CAA"}};
    for (const auto &[number, name] : names)
        if (number == type)
            return name;
    return std::to_string(type);
}

std::string dns_rcode_name(unsigned rcode) {
    static constexpr std::pair<uint16_t, const char *> names[] = {
        {0, "NOERROR"},  {1, "FORMERR"},    {2, "SERVFAIL"}, {3, "NXDOMAIN"},  {4, "NOTIMP"},
        {5, "REFUSED"},  {6, "YXDOMAIN"},   {7, "YXRRSET"},  {8, "NXRRSET"},   {9, "NOTAUTH"},
        {10, "NOTZONE"}, {11, "DSOTYPENI"}, {16, "BADVERS"}, {17, "BADKEY"},   {18, "BADTIME"},
        {19, "BADMODE"}, {20, "BADNAME"},   {21, "BADALG"},  {22, "BADTRUNC"}, {23, "BADCOOKIE"}};
    for (const auto &[number, name] : names)
        if (number == rcode)
            return name;
    return std::to_string(rcode);
}

} // namespace weir::proto
