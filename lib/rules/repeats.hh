// Finds the literals that repeat one or two bytes.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "weir/bytes.hh"

namespace weir::rules {

/// Hyperscan would confirm such a literal anew all along a run. Here those of a period take one
/// pass. It is a sieve: it ignores letter case, and the byte before the last of a pair.
class Repeats {
  public:
    struct Hit {
        uint32_t literal;
        uint32_t end;
    };

    /// 0 if the literal is not one for this class.
    static size_t period_of(std::string_view literal);

    explicit Repeats(size_t period) : _period(period) {}

    /// Takes at most 255 bytes. Returns their number, which counts up from 0 as they are new.
    uint32_t add(std::string_view literal);
    /// Replaces `hits` with one for each literal, which is no later than its first occurrence.
    void find(Bytes bytes, std::vector<Hit> &hits) const;

  private:
    // An echo is a byte that equals the one a period before it.
    using Key = std::pair<uint8_t, uint8_t>; ///< a literal's last byte, and how many echoes it has

    size_t next_likely_run(Bytes bytes, size_t at) const;

    size_t _period;
    std::map<Key, uint32_t> _numbers;
    std::array<uint8_t, 256> _fewest_by_byte{}; ///< echoes; 0 where no literal ends so
    uint8_t _fewest = UINT8_MAX;
};

} // namespace weir::rules
