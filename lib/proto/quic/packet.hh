// The headers of the QUIC packets that name their version, in the IETF's formats and in Google's.
#pragma once

#include <optional>
#include <string>

#include "weir/byte_reader.hh"

namespace weir::proto {

struct QuicVersion {
    /// 46 for Google's `Q046`, and 0 for a version that is not Google's.
    unsigned google_number() const;
    /// Whether its Initial packets have no protection.
    bool is_in_clear() const { return google_number() != 0 && google_number() < 50; }
    /// Whether it is a standard version, a draft, or one of Google's or Facebook's.
    bool is_known() const;
    /// As Suricata spells it: `1`, `v2`, `Q046`, `ff00001d`.
    std::string name() const;

    uint32_t number = 0; ///< 0 in a packet that lists the server's versions
};

struct QuicPacket {
    /// Reads the first packet of what is left of a datagram. The result is empty for a packet with a
    /// short header, and for a malformed one.
    static std::optional<QuicPacket> parse(Bytes rest);

    QuicVersion version;
    Bytes whole; ///< as far as it is present
    Bytes destination_id;
    size_t number_at = 0;   ///< the offset of its packet number, which ends its header
    size_t number_size = 0; ///< only for a version that is in the clear
    bool is_initial = false;
    bool has_long_header = true; ///< Google's versions before 44 have another
    bool is_cut = false;         ///< its length reaches beyond the datagram
};

/// An integer of variable length (RFC 9000, section 16).
uint64_t read_quic_number(FieldReader &reader);
/// The size of a packet number in Google's formats, from the two lowest bits of `code`.
size_t google_number_size(unsigned code);

} // namespace weir::proto
