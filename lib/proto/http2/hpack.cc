#include "proto/http2/hpack.hh"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <optional>
#include <string>

#include "base/ascii.hh"

namespace weir::proto {
namespace {

// The first bits of each kind of field. Any other field is a literal that is not added to the table.
constexpr uint8_t indexed_field = 0x80;
constexpr uint8_t added_literal = 0x40;
constexpr uint8_t table_size_update = 0x20;

/// Consumes an integer that begins in the low bits of a byte.
std::optional<uint64_t> take_integer(std::string_view &bytes, unsigned prefix_bits) {
    if (bytes.empty())
        return std::nullopt;
    const unsigned mask = (1U << prefix_bits) - 1;
    uint64_t value = static_cast<uint8_t>(ascii::take(bytes, 1).front()) & mask;
    bool has_more = value == mask;
    for (unsigned shift = 0; has_more; shift += 7) {
        if (bytes.empty() || shift > 49)
            return std::nullopt;
        const uint8_t byte = ascii::take(bytes, 1).front();
        value += uint64_t{byte & 0x7FU} << shift;
        has_more = (byte & 0x80) != 0;
    }
    return value;
}

bool skip_string(std::string_view &bytes) {
    const std::optional<uint64_t> size = take_integer(bytes, 7);
    return size && ascii::take(bytes, *size).size() == *size;
}

std::string_view text_of(const uint8_t *bytes, size_t size) {
    return Bytes{bytes, size}.text();
}

} // namespace

void HpackDecoder::Free::operator()(nghttp2_hd_inflater *inflater) const {
    nghttp2_hd_inflate_del(inflater);
}

HpackDecoder::Result HpackDecoder::decode(std::string_view block, Output &output) {
    if (!_inflater && !make_inflater())
        return Result::corrupt;
    Result result = Result::whole;
    while (!block.empty() && result < Result::corrupt)
        result = std::max(result, decode_field(block, output));
    if (result >= Result::corrupt)
        forget_table();
    return result;
}

void HpackDecoder::forget_table() {
    _inflater.reset();
    _has_lost_entries = true;
}

size_t HpackDecoder::footprint() const {
    constexpr size_t empty_inflater = 2048;
    // The table's own measure counts 32 bytes for an entry, where nghttp2 needs about 200.
    constexpr size_t entry_overhead = 192;
    constexpr size_t static_entries = 61;
    if (!_inflater)
        return 0;
    return empty_inflater + nghttp2_hd_inflate_get_dynamic_table_size(_inflater.get()) +
           entry_overhead *
               (nghttp2_hd_inflate_get_num_table_entries(_inflater.get()) - static_entries);
}

// Entries are numbered from the newest, so a table that is larger than the sender's decodes the same.
bool HpackDecoder::make_inflater() {
    constexpr uint32_t largest_usual_table = 65'536;
    nghttp2_hd_inflater *made = nullptr;
    if (nghttp2_hd_inflate_new(&made) != 0)
        return false;
    _inflater.reset(made);
    nghttp2_hd_inflate_change_table_size(made, table_limit);
    if (_has_lost_entries)
        resize_table(largest_usual_table);
    return true;
}

HpackDecoder::Result HpackDecoder::decode_field(std::string_view &block, Output &output) {
    const std::string_view from_field = block;
    const uint8_t first = block.front();
    const unsigned prefix_bits = first >= indexed_field       ? 7
                                 : first >= added_literal     ? 6
                                 : first >= table_size_update ? 5
                                                              : 4;
    const std::optional<uint64_t> number = take_integer(block, prefix_bits);
    if (!number)
        return Result::corrupt;
    if (prefix_bits == 5) {
        output.on_table_size(*number);
        resize_table(std::min<uint64_t>(*number, table_limit));
        return Result::whole;
    }

    const std::string_view from_strings = block;
    const bool is_literal = first < indexed_field;
    if (is_literal && !((*number != 0 || skip_string(block)) && skip_string(block)))
        return Result::corrupt;
    if (*number <= nghttp2_hd_inflate_get_num_table_entries(_inflater.get()))
        return inflate(from_field.substr(0, from_field.size() - block.size()), true, output);
    if (!is_literal)
        return Result::unknown_entry;
    // The value may be added to the table, so it is decoded with an empty name.
    const char nameless[] = {static_cast<char>(first & added_literal), '\0'};
    if (inflate({nameless, sizeof nameless}, false, output) != Result::whole)
        return Result::corrupt;
    return std::max(
        Result::unknown_entry,
        inflate(from_strings.substr(0, from_strings.size() - block.size()), true, output));
}

HpackDecoder::Result HpackDecoder::inflate(std::string_view bytes, bool is_last, Output &output) {
    nghttp2_nv header{};
    int flags = 0;
    const Bytes input = ascii::bytes_of(bytes);
    if (nghttp2_hd_inflate_hd2(_inflater.get(), &header, &flags, input.data, input.size, 0) < 0)
        return Result::corrupt;
    if (!is_last)
        return Result::whole;
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0)
        return Result::corrupt;
    const bool wants_more = output.on_header(text_of(header.name, header.namelen),
                                             text_of(header.value, header.valuelen));
    nghttp2_hd_inflate_end_headers(_inflater.get());
    return wants_more ? Result::whole : Result::stopped;
}

void HpackDecoder::resize_table(uint64_t size) {
    constexpr unsigned prefix_mask = table_size_update - 1;
    std::string update(
        1, static_cast<char>(table_size_update | std::min<uint64_t>(size, prefix_mask)));
    if (size >= prefix_mask) {
        for (size -= prefix_mask; size >= 0x80; size >>= 7)
            update += static_cast<char>(0x80 | (size & 0x7F));
        update += static_cast<char>(size);
    }
    nghttp2_nv header{};
    int flags = 0;
    const Bytes input = ascii::bytes_of(update);
    nghttp2_hd_inflate_hd2(_inflater.get(), &header, &flags, input.data, input.size, 1);
    nghttp2_hd_inflate_end_headers(_inflater.get());
}

} // namespace weir::proto
