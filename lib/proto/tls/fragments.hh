// Joins the fragments of a handshake, which DTLS and QUIC send in any order and any number of times.
#pragma once

#include "base/sparse_bytes.hh"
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
        _arrived.add(added, [](Range, bool) {});
        const bool agrees = _bytes.write(offset, fragment.text(), SparseBytes::Overlap::keep_first);
        if (_bytes.first_offset() == 0)
            _bytes.join_first();
        return agrees ? Anomaly::none : Anomaly::bad_message;
    }

    /// The bytes from the start up to the first that is missing.
    Bytes prefix() const {
        const bool has_start = !empty() && _bytes.first_offset() == 0;
        return ascii::bytes_of(has_start ? _bytes.first() : "");
    }
    bool empty() const { return _arrived.empty(); }
    /// The number of bytes that have arrived.
    uint64_t total() const { return _arrived.total(); }
    size_t footprint() const { return _bytes.footprint() + _arrived.count() * run_footprint; }
    void clear() { *this = {}; }

  private:
    static constexpr size_t run_footprint = 64;

    SparseBytes _bytes;
    RangeSet _arrived;
};

} // namespace weir::proto
