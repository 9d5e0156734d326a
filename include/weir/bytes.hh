// Borrowed bytes, time and the other small values that every part of the engine shares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>

#include "weir/namespaces.hh"

namespace weir::base {

/// Nanoseconds: since the Unix epoch for an instant, or a plain span.
using Time = int64_t;
constexpr Time microsecond = 1'000;
constexpr Time millisecond = 1'000'000;
constexpr Time second = 1'000'000'000;
/// Later than any packet, and small enough that adding a timeout cannot overflow.
constexpr Time never = Time{1} << 62;

constexpr uint64_t mebibyte = 1 << 20;

/// A view of bytes that someone else owns. Callers check `size` before they read.
struct Bytes {
    const uint8_t *data = nullptr;
    size_t size = 0;

    bool empty() const { return size == 0; }
    const uint8_t *begin() const { return data; }
    const uint8_t *end() const { return data + size; }
    uint8_t operator[](size_t at) const { return data[at]; }

    uint16_t be16(size_t at) const { return __builtin_bswap16(load<uint16_t>(at)); }
    uint32_t be32(size_t at) const { return __builtin_bswap32(load<uint32_t>(at)); }

    /// At most the first `count` bytes.
    Bytes first(size_t count) const { return {data, std::min(count, size)}; }
    /// What follows the first `count` bytes; empty if there are fewer.
    Bytes after(size_t count) const {
        count = std::min(count, size);
        return {data + count, size - count};
    }
    /// Whether `part` points into this view's memory. The contents are not compared.
    bool holds(Bytes part) const {
        const std::less_equal<> not_after;
        return not_after(begin(), part.begin()) && not_after(part.end(), end());
    }
    std::string_view text() const { return {reinterpret_cast<const char *>(data), size}; }

    /// An unaligned value in host byte order.
    template <typename T>
    T load(size_t at) const {
        T value;
        std::memcpy(&value, data + at, sizeof value);
        return value;
    }
};

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Weir runs on little-endian machines");

} // namespace weir::base
