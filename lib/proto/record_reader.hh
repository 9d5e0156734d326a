// Cuts a stream into records whose headers give their sizes, and finds a header again after a gap.
#pragma once

#include <optional>

#include "base/ascii.hh"
#include "proto/cow_buffer.hh"

namespace weir::proto {

/// Takes input until `buffer` has `size` bytes, and returns whether it has.
inline bool fill_buffer(CowBuffer &buffer, size_t size, std::string_view &input) {
    if (buffer.size() < size && !input.empty())
        buffer.append(ascii::take(input, size - buffer.size()));
    return buffer.size() >= size;
}

/// Drops bytes, first from `buffer` and then from the input, until `is_header` accepts the next
/// `size` of them. Returns whether it did. The header, or what may yet become one, is in `buffer`.
template <typename IsHeader>
bool search_for_header(CowBuffer &buffer, size_t size, std::string_view &input,
                       IsHeader &&is_header) {
    const std::string_view whole_input = input;
    for (size_t earlier = buffer.size(); earlier != 0; --earlier) {
        if (!fill_buffer(buffer, size, input))
            return false;
        if (is_header(ascii::bytes_of(buffer.text())))
            return true;
        buffer.drop_front(1);
    }
    // All that is left in the buffer came from the input, where it is faster to search.
    buffer.clear();
    input = whole_input;
    while (input.size() >= size && !is_header(ascii::bytes_of(input)))
        input.remove_prefix(1);
    return fill_buffer(buffer, size, input);
}

class RecordReader {
  public:
    enum class Found : uint8_t {
        nothing,   ///< the input is used up
        header,    ///< a record begins, and `size` is known
        record,    ///< it is whole, and stays in `bytes` until `drop`
        malformed, ///< no record begins where one must, so the reader now searches
    };

    /// `size_of(header, is_search)` gives the size of the record, which is at least `header_size`,
    /// or nothing if the bytes are no header. It should be stricter in a search.
    template <typename SizeOf>
    Found read(std::string_view &input, size_t header_size, SizeOf &&size_of) {
        _unwanted -= ascii::take(input, _unwanted).size();
        if (_size != 0)
            return fill_buffer(_buffer, _size, input) ? Found::record : Found::nothing;
        const auto is_header = [&](Bytes bytes) { return size_of(bytes, true).has_value(); };
        if (_is_searching ? !search_for_header(_buffer, header_size, input, is_header)
                          : !fill_buffer(_buffer, header_size, input))
            return Found::nothing;
        _size = size_of(bytes(), false).value_or(0);
        _is_searching = _size == 0;
        return _is_searching ? Found::malformed : Found::header;
    }

    Bytes bytes() const { return ascii::bytes_of(_buffer.text()); }
    size_t size() const { return _size; }
    bool is_searching() const { return _is_searching; }
    size_t footprint() const { return _buffer.footprint(); }

    /// Forgets the present record, and passes over what is still to come of it.
    void drop() {
        if (_size != 0)
            _unwanted = _size - _buffer.size();
        _size = 0;
        _buffer.clear();
    }
    /// Bytes were lost, and with them the present record.
    void skip(uint64_t gap) {
        drop();
        _is_searching |= gap > _unwanted;
        _unwanted -= std::min<uint64_t>(gap, _unwanted);
    }
    /// It is not known where the next record begins.
    void search() { skip(UINT64_MAX); }
    /// Call it before the input goes away.
    void keep() { _buffer.keep(); }

  private:
    CowBuffer _buffer;
    size_t _size = 0; ///< 0 until the header is whole
    size_t _unwanted = 0;
    bool _is_searching = false;
};

} // namespace weir::proto
