// Where each header lies in the head of a message.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weir::proto {

/// A part of a head. It holds offsets and not pointers, because keeping a message moves its head.
struct HeadSpan {
    uint32_t begin = 0;
    uint32_t size = 0;

    static HeadSpan of(std::string_view part, std::string_view head) {
        return {static_cast<uint32_t>(part.data() - head.data()),
                static_cast<uint32_t>(part.size())};
    }
    std::string_view in(std::string_view head) const { return {head.data() + begin, size}; }
    uint32_t end() const { return begin + size; }
};

class HeaderIndex {
  public:
    struct Entry {
        HeadSpan name;  ///< it is empty if the line has no colon
        HeadSpan value; ///< without the white space around it
        /// The place of the next header that has the same name in any letter case, or 0.
        uint32_t next_of_name = 0;
        bool is_repeat = false; ///< an earlier header has the same name
        bool is_folded = false; ///< its value has line breaks that are not part of it
    };

    /// Indexes the lines of an HTTP/1 head from this offset on.
    void read_lines(std::string_view head, size_t begin);
    /// Adds a header whose place is known already. Call `finish` after the last one.
    void add(HeadSpan name, HeadSpan value) { _entries.push_back({name, value}); }
    void finish(std::string_view head);
    void clear();

    /// Whether it was made from this head, which may have grown since.
    bool covers(std::string_view head) const { return _head_size == head.size(); }
    const std::vector<Entry> &entries() const { return _entries; }
    /// The first header of this name in any letter case, or null.
    const Entry *find(std::string_view head, std::string_view name) const;
    /// Whether each header is one line of the form `Name: value\r\n`, and no name is repeated.
    bool is_canonical() const { return _is_canonical; }
    size_t footprint() const { return _entries.capacity() * sizeof(Entry); }

  private:
    void add_lines(std::string_view head, std::string_view lines, bool is_folded);

    std::vector<Entry> _entries;
    uint32_t _head_size = 0;
    bool _is_canonical = true;
};

} // namespace weir::proto
