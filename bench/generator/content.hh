// What the connections carry: HTTP messages of varied text, and the patterns planted in them.
#pragma once

#include <bitset>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "random.hh"

namespace weir::bench {

struct Match {
    size_t pattern; ///< index into `Content::patterns()`
    size_t end;     ///< stream offset
};

class Content {
  public:
    static constexpr size_t pattern_count = 1000;
    static constexpr size_t small_set = 50; ///< half of what is planted is from the first so many

    explicit Content(Random &random);
    Content(const Content &) = delete;

    const std::vector<std::string> &patterns() const { return _patterns; }
    std::string request();
    /// Exactly `size` bytes, headers included. Some patterns straddle multiples of `segment`.
    std::string response(size_t size, size_t segment);
    /// Searches, so that it finds chance occurrences as well as planted ones.
    std::vector<Match> matches(std::string_view stream) const;

  private:
    static constexpr unsigned filter_bits = 18;
    static size_t filter_index(const char *prefix);

    const std::string &common_word();
    void make_words();
    void make_text();
    void make_patterns();
    void plant(std::string &stream, size_t body, size_t segment);

    Random &_random;
    std::vector<std::string> _words;
    std::string _text;
    std::vector<std::string> _patterns;              ///< none is shorter than a filter prefix
    std::bitset<size_t{1} << filter_bits> _prefixes; ///< spares most look-ups in `_by_prefix`
    std::multimap<std::string_view, size_t> _by_prefix;
};

} // namespace weir::bench
