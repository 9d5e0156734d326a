// Joins the fragments of a handshake, which DTLS and QUIC send in any order and any number of times.
#pragma once

#include <string>

#include "base/ascii.hh"
#include "engine/tcp/range_set.hh"
#include "weir/anomaly.hh"

namespace weir::proto {

class HandshakeFragments {
  public:
    /// The most separate runs of bytes that it holds.
    static constexpr size_t most_runs = 1024;

    /// Returns `message_limit` for a fragment that it does not take, because that reaches beyond
    /// `limit` or is one run too many. Returns `bad_message` if the fragment contradicts an earlier
    /// one, whose bytes are kept.
    Anomaly add(uint64_t offset, Bytes fragment, uint64_t limit) {
        if (fragment.empty())
            return Anomaly::none;
        const Range added{offset, offset + fragment.size};
        if (added.end > limit || _arrived.count() > most_runs)
            return Anomaly::message_limit;
        if (_bytes.size() < added.end)
            _bytes.resize(added.end);
        bool differs = false;
        _arrived.add(added, [&](Range range, bool was_present) {
            const std::string_view piece =
                fragment.text().substr(range.begin - offset, range.size());
            if (was_present)
                differs |= _bytes.compare(range.begin, piece.size(), piece) != 0;
            else
                piece.copy(&_bytes[range.begin], piece.size());
        });
        return differs ? Anomaly::bad_message : Anomaly::none;
    }

    /// The bytes from the start up to the first that is missing.
    Bytes prefix() const {
        const bool has_start = !empty() && _arrived.front().begin == 0;
        return ascii::bytes_of(_bytes).first(has_start ? _arrived.front().end : 0);
    }
    bool empty() const { return _arrived.empty(); }
    /// The number of bytes that have arrived.
    uint64_t total() const { return _arrived.total(); }
    size_t footprint() const { return _bytes.capacity() + _arrived.count() * run_footprint; }
    /// Frees the memory too.
    void clear() {
        std::string().swap(_bytes);
        _arrived = {};
    }

  private:
    static constexpr size_t run_footprint = 64;

    std::string _bytes;
    RangeSet _arrived;
};

} // namespace weir::proto
