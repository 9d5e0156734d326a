// Bytes that may arrive in pieces, copied only if they do.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace weir::proto {

class CowBuffer {
  public:
    std::string_view text() const { return _kept.empty() ? _borrowed : _kept; }
    size_t size() const { return text().size(); }
    bool empty() const { return text().empty(); }
    size_t footprint() const { return _kept.capacity(); }

    /// Borrows `piece`, unless the text is already a copy or `piece` lies elsewhere.
    void append(std::string_view piece) {
        if (empty()) {
            _borrowed = piece;
        } else if (_kept.empty() && _borrowed.data() + _borrowed.size() == piece.data()) {
            _borrowed = {_borrowed.data(), _borrowed.size() + piece.size()};
        } else {
            keep();
            _kept += piece;
        }
    }
    /// Call it before what was borrowed goes away.
    void keep() {
        if (!_borrowed.empty()) // even an empty append writes to the buffer
            _kept += std::exchange(_borrowed, {});
    }
    void drop_front(size_t count) {
        if (_kept.empty())
            _borrowed.remove_prefix(count);
        else
            _kept.erase(0, count);
    }
    void clear() {
        _borrowed = {};
        if (!_kept.empty()) // clearing writes to the buffer, which may have left the cache
            _kept.clear();
    }

  private:
    std::string_view _borrowed;
    std::string _kept; ///< at most one of the two has bytes
};

} // namespace weir::proto
