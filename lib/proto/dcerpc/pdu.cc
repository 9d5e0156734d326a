#include "proto/dcerpc/pdu.hh"

#include "base/ascii.hh"
#include "base/hex.hh"
#include "base/struct_view.hh"

namespace weir::proto {
namespace {

constexpr uint8_t little_endian_bit = 0x10;
constexpr size_t uuid_dashes[] = {8, 13, 18, 23};

/// The data representation says how integers, characters and floating-point numbers are written.
bool is_representation(Bytes bytes) {
    return (bytes.empty() || (bytes[0] & 0xEE) == 0) && (bytes.size < 2 || bytes[1] <= 3);
}

Uuid read_uuid(StructView &view, size_t at) {
    Uuid uuid{};
    // The first three groups are integers, so their byte order varies.
    const uint64_t groups =
        uint64_t{view.u32(at)} << 32 | uint64_t{view.u16(at + 4)} << 16 | view.u16(at + 6);
    for (size_t place = 0; place < 8; ++place) {
        uuid[place] = groups >> (56 - 8 * place);
        uuid[8 + place] = view.u8(at + 8 + place);
    }
    return uuid;
}

DcerpcInterface read_interface(StructView &view, size_t uuid_at, size_t version_at) {
    const uint32_t version = view.u32(version_at);
    return {read_uuid(view, uuid_at), static_cast<uint16_t>(version),
            static_cast<uint16_t>(version >> 16)};
}

void read_proposals(StructView &view, DcerpcPdu &pdu) {
    constexpr size_t syntax_size = 20;
    size_t at = 28;
    for (unsigned left = view.u8(24); left != 0 && !view.overran(); --left) {
        pdu.contexts.push_back({view.u16(at), read_interface(view, at + 4, at + 20), {}});
        at += 4 + syntax_size * (1 + view.u8(at + 2));
    }
}

void read_results(StructView &view, DcerpcPdu &pdu) {
    constexpr size_t result_size = 24;
    const size_t count_at = (26 + size_t{view.u16(24)} + 3) / 4 * 4; // after the server's port
    size_t at = count_at + 4;
    for (unsigned left = view.u8(count_at); left != 0 && !view.overran(); --left) {
        pdu.contexts.push_back({0, {}, view.u16(at), view.u16(at + 2)});
        at += result_size;
    }
}

void read_stub(StructView &view, DcerpcPdu &pdu) {
    constexpr size_t body_at = 24, trailer_header_size = 8;
    constexpr uint8_t object_flag = 0x80;
    const bool is_request = pdu.type == dcerpc_type::request;
    pdu.context_id = view.u16(20);
    pdu.opnum = is_request ? view.u16(22) : 0;
    pdu.body = view.all().after(body_at);
    pdu.stub = pdu.body.after(is_request && (view.u8(3) & object_flag) != 0 ? sizeof(Uuid) : 0);
    const size_t trailer_size = trailer_header_size + view.u16(10);
    if (trailer_size == trailer_header_size || trailer_size > pdu.stub.size)
        return;
    const size_t padded_size = pdu.stub.size - trailer_size;
    const size_t padding = pdu.stub[padded_size + 2];
    pdu.stub = pdu.stub.first(padding <= padded_size ? padded_size - padding : padded_size);
}

} // namespace

std::string uuid_text(const Uuid &uuid) {
    std::string text = hex_of({uuid.data(), uuid.size()});
    for (const size_t at : uuid_dashes)
        text.insert(at, 1, '-');
    return text;
}

std::optional<Uuid> parse_uuid(std::string_view text) {
    Uuid uuid{};
    size_t digits = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '-' && std::count(std::begin(uuid_dashes), std::end(uuid_dashes), at) != 0)
            continue;
        const std::optional<unsigned> value = ascii::hex_value(text[at]);
        if (!value || digits == 2 * uuid.size())
            return std::nullopt;
        uuid[digits / 2] = uuid[digits / 2] << 4 | *value;
        ++digits;
    }
    return digits == 2 * uuid.size() ? std::optional(uuid) : std::nullopt;
}

bool DcerpcPdu::may_begin(Bytes start) {
    return (start.empty() || start[0] == 5) && (start.size < 2 || start[1] <= 1) &&
           (start.size < 3 || start[2] <= dcerpc_type::last) && is_representation(start.after(4));
}

bool DcerpcPdu::has_usual_representation(Bytes wire) {
    return (wire[4] & ~little_endian_bit) == 0 && wire[5] == 0;
}

std::optional<size_t> DcerpcPdu::size_of(Bytes header, bool is_search) {
    if (!may_begin(header))
        return std::nullopt;
    StructView view(header, (header[4] & little_endian_bit) != 0);
    const size_t size = view.u16(8);
    if (size < header_size)
        return std::nullopt;
    // Stub data often has a 5 and many zeros, which would pass for a header in big-endian order. So
    // such a header must at least begin a message.
    if (is_search &&
        (header[1] != 0 || header[5] != 0 || view.u16(6) != 0 || view.u16(10) >= size ||
         (header[4] != little_endian_bit && (header[4] != 0 || header[3] % 2 == 0))))
        return std::nullopt;
    return size;
}

std::optional<DcerpcPdu> DcerpcPdu::parse(Bytes wire) {
    constexpr uint8_t first_flag = 0x01, last_flag = 0x02, maybe_flag = 0x40;
    DcerpcPdu pdu;
    pdu.minor_version = wire[1];
    pdu.type = wire[2];
    pdu.is_little_endian = (wire[4] & little_endian_bit) != 0;
    StructView view(wire, pdu.is_little_endian);
    pdu.call_id = view.u32(12);
    if (pdu.type == dcerpc_type::request || pdu.type == dcerpc_type::response) {
        pdu.is_first = (wire[3] & first_flag) != 0;
        pdu.is_last = (wire[3] & last_flag) != 0;
        pdu.is_one_way = (wire[3] & maybe_flag) != 0;
        read_stub(view, pdu);
    } else if (pdu.proposes_contexts()) {
        read_proposals(view, pdu);
    } else if (pdu.answers_proposal() && pdu.type != dcerpc_type::bind_nak) {
        read_results(view, pdu);
    } else {
        pdu.is_one_way = true;
    }
    return view.overran() ? std::nullopt : std::optional(std::move(pdu));
}

std::optional<DcerpcPdu> DcerpcPdu::parse_datagram(Bytes wire) {
    constexpr size_t body_at = 80;
    constexpr uint8_t last_type = 10, last_flag = 0x02, fragment_flag = 0x04, maybe_flag = 0x10;
    if (wire.size < body_at || wire[0] != 4 || wire[1] > last_type ||
        !is_representation(wire.after(4)))
        return std::nullopt;
    DcerpcPdu pdu;
    pdu.type = wire[1];
    pdu.is_little_endian = (wire[4] & little_endian_bit) != 0;
    StructView view(wire, pdu.is_little_endian);
    pdu.interface = read_interface(view, 24, 60);
    pdu.activity = read_uuid(view, 40);
    pdu.call_id = view.u32(64);
    pdu.opnum = view.u16(68);
    pdu.is_one_way = (wire[2] & maybe_flag) != 0;
    if ((wire[2] & fragment_flag) != 0) {
        pdu.fragment_number = view.u16(76);
        pdu.is_first = pdu.fragment_number == 0;
        pdu.is_last = (wire[2] & last_flag) != 0;
    }
    pdu.body = pdu.stub = view.bytes(body_at, view.u16(74));
    return view.overran() ? std::nullopt : std::optional(std::move(pdu));
}

} // namespace weir::proto
