#include "apps/middlebox/rewrite.hh"

#include "packet/decode/checksum.hh"

namespace weir::apps::middlebox {
namespace {

size_t address_at(End end) {
    return end == End::source ? ipv4_at::source : ipv4_at::destination;
}

size_t port_at(End end, Service service) {
    constexpr size_t identifier_at = 4;
    return service == Service::icmp ? identifier_at : end == End::source ? 0 : 2;
}

/// Replaces a 16-bit word, and adjusts a checksum that covers it (RFC 1624).
void replace_word(uint8_t *word, uint16_t value, uint8_t *checksum) {
    std::array<uint8_t, 6> terms{};
    put16(&terms[0], ~Bytes{checksum, 2}.be16(0));
    put16(&terms[2], ~Bytes{word, 2}.be16(0));
    put16(&terms[4], value);
    put16(checksum, internet_checksum(view(terms)));
    put16(word, value);
}

/// The engine repairs the error's own checksums, but knows nothing of those in its quote.
bool rewrite_quote(Bytes quote, End end, const Endpoint &endpoint, Control &control) {
    constexpr size_t most_ip = 60, most_transport = 18;
    std::array<uint8_t, most_ip + most_transport> copy{};
    const size_t header_size = (quote[0] & 0x0f) * 4;
    quote = quote.first(header_size + most_transport);
    std::copy(quote.begin(), quote.end(), copy.begin());

    // A checksum that lies beyond the quote lands in the rest of `copy`, and is not written back.
    const Service service = endpoint.service;
    uint8_t *transport = &copy[header_size];
    uint8_t *checksum = transport + (service == Service::tcp   ? 16
                                     : service == Service::udp ? 6
                                                               : 2);
    const auto is_zero = [&] { return checksum[0] == 0 && checksum[1] == 0; };
    const bool unsummed = service == Service::udp && is_zero();

    uint8_t *address = &copy[address_at(end)];
    if (service != Service::icmp) {
        replace_word(address, endpoint.address >> 16, checksum);
        replace_word(address + 2, endpoint.address, checksum);
    }
    put32(address, endpoint.address);
    replace_word(transport + port_at(end, service), endpoint.port, checksum);
    if (service == Service::udp && (unsummed || is_zero()))
        put16(checksum, unsummed ? 0 : 0xffff);
    seal_ipv4(copy.data());
    return control.edit(Anchor::payload, 0, view(copy).first(quote.size));
}

} // namespace

bool edit_number(Control &control, Anchor anchor, size_t at, uint32_t number, size_t size) {
    const std::array<uint8_t, 4> bytes = bytes_of(number);
    return control.edit(anchor, at, view(bytes).after(bytes.size() - size));
}

bool rewrite(const Event &event, End end, const Endpoint &endpoint, Control &control) {
    if (!edit_number(control, Anchor::ip, address_at(end), endpoint.address, 4))
        return false;
    if (!is_icmp_error(*event.packet))
        return edit_number(control, Anchor::transport, port_at(end, endpoint.service),
                           endpoint.port, 2);
    const End opposite = end == End::source ? End::destination : End::source;
    return rewrite_quote(event.packet->payload, opposite, endpoint, control);
}

} // namespace weir::apps::middlebox
