// Bytes that are in order, but wait for the rest of their message.
#pragma once

#include <map>
#include <vector>

#include "engine/tcp/stream.hh"
#include "weir/stack.hh"

namespace weir::engine::layers {

constexpr uint64_t max_message = 16 * mebibyte;

struct MessageBuffer {
    std::vector<uint8_t> bytes; ///< up to the first that was not captured
    uint64_t length = 0;
    uint64_t needed = 0; ///< before its layer is asked again
    uint64_t reread = 0; ///< bytes that its layer has read in vain
    LayerId layer = 0;

    void append(const Span &more) {
        if (length == bytes.size())
            bytes.insert(bytes.end(), more.bytes.begin(), more.bytes.end());
        length += more.length;
    }
    uint64_t memory() const { return bytes.capacity() + 128; }
};

/// The message buffers of all flows, under one memory limit.
class MessageBuffers {
  public:
    explicit MessageBuffers(uint64_t memory_limit) : _memory_limit(memory_limit) {}

    /// Appends to a stream's buffer. Returns null, and adds nothing, if a limit would be exceeded.
    MessageBuffer *append(StreamName stream, const Span &more) {
        return append({stream, in_order}, more);
    }
    /// Removes and returns a stream's buffer, which is empty if there was none.
    MessageBuffer take(StreamName stream) { return take({stream, in_order}); }

    /// Stores a message that has arrived out of order. The first copy wins. Returns false if a
    /// limit would be exceeded.
    bool keep_early(StreamName stream, uint64_t number, const Span &message) {
        return _message_buffers.count({stream, number}) != 0 || append({stream, number}, message);
    }
    bool differs_from_early(StreamName stream, uint64_t number, const Span &message) const {
        const auto first = _message_buffers.find({stream, number});
        return first != _message_buffers.end() &&
               !std::equal(message.bytes.begin(), message.bytes.end(), first->second.bytes.begin(),
                           first->second.bytes.end());
    }
    MessageBuffer take_early(StreamName stream, uint64_t number) { return take({stream, number}); }

    /// Marks a stream's buffer as truncated, by making `length` exceed the stored bytes. Later
    /// appends then store nothing.
    void mark_cut(StreamName stream);
    void erase(StreamName stream);

  private:
    static constexpr uint64_t in_order = UINT64_MAX;
    using Place = std::pair<StreamName, uint64_t>;

    MessageBuffer *append(Place place, const Span &more);
    MessageBuffer take(Place place);

    std::map<Place, MessageBuffer> _message_buffers;
    uint64_t _memory = 0;
    uint64_t _memory_limit;
};

/// Memory that lasts until the end of a packet.
class Scratch {
  public:
    uint8_t *make(size_t size) { return _buffers.emplace_back(size).data(); }
    Span keep(MessageBuffer buffer) {
        const std::vector<uint8_t> &kept = _buffers.emplace_back(std::move(buffer.bytes));
        return {{kept.data(), kept.size()}, buffer.length};
    }
    Span copy(const Span &span) {
        return keep({{span.bytes.begin(), span.bytes.end()}, span.length});
    }
    void clear() { _buffers.clear(); }

  private:
    std::vector<std::vector<uint8_t>> _buffers;
};

} // namespace weir::engine::layers
