// Bytes that arrive at any offsets. Holes take no memory and no time.
#pragma once

#include <map>
#include <string>

#include "base/ascii.hh"

namespace weir::base {

/// It keeps *pieces*, which never overlap but may touch.
class SparseBytes {
  public:
    /// Which bytes stay where new ones meet known ones.
    enum class Overlap : uint8_t { keep_first, keep_last };

    /// Returns whether the bytes agree with the known ones.
    bool write(uint64_t offset, std::string_view bytes, Overlap overlap) {
        bool agrees = true;
        while (!bytes.empty()) {
            const auto after = _pieces.upper_bound(offset);
            auto place = after == _pieces.begin() ? _pieces.end() : std::prev(after);
            if (place == _pieces.end() || place->first + place->second.size() < offset)
                place = _pieces.try_emplace(after, offset);
            std::string &piece = place->second;
            std::string_view part =
                ascii::take(bytes, after == _pieces.end() ? bytes.size() : after->first - offset);
            const size_t at = offset - place->first;
            offset += part.size();

            const std::string_view repeated = ascii::take(part, piece.size() - at);
            agrees &= piece.compare(at, repeated.size(), repeated) == 0;
            if (overlap == Overlap::keep_last)
                piece.replace(at, repeated.size(), repeated);
            _capacity -= piece.capacity() * !piece.empty();
            _capacity += piece.append(part).capacity();
        }
        return agrees;
    }

    bool empty() const { return _pieces.empty(); }
    size_t footprint() const { return _capacity + _pieces.size() * node_size; }

    // These need a piece.

    uint64_t first_offset() const { return _pieces.begin()->first; }
    std::string_view first() const { return _pieces.begin()->second; }
    std::string take_first() {
        const auto node = _pieces.extract(_pieces.begin());
        _capacity -= node.mapped().capacity();
        return std::move(node.mapped());
    }
    /// Makes one piece of the first and all that follow it without a hole.
    void join_first() {
        auto &[offset, joined] = *_pieces.begin();
        _capacity -= joined.capacity();
        while (const auto next = _pieces.extract(offset + joined.size())) {
            _capacity -= next.mapped().capacity();
            joined += next.mapped();
        }
        _capacity += joined.capacity();
    }

  private:
    static constexpr size_t node_size = 96;

    std::map<uint64_t, std::string> _pieces; ///< by offset
    size_t _capacity = 0;
};

} // namespace weir::base
