// What is known of one HTTP/2 transaction, apart from its bodies.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <memory>
#include <vector>

#include "proto/http/message.hh"
#include "proto/http2/frames.hh"

namespace weir::proto {

/// The first numbers of some kind, without repeats. Of any further ones it keeps the two extremes.
class Http2Numbers {
  public:
    static constexpr size_t most_kept = 64;

    void add(uint32_t value);
    const std::vector<uint32_t> &values() const { return _values; }

  private:
    std::vector<uint32_t> _values;
};

struct Http2Setting {
    uint16_t id;
    uint32_t value;
};

/// One HEADERS or PUSH_PROMISE frame, with its CONTINUATION frames.
struct Http2Block {
    HttpMessage message;
    Http2Numbers table_sizes; ///< from its dynamic table size updates
};

/// What one end has sent in a transaction.
struct Http2Side {
    /// A record has the headers of so many blocks, and of the head.
    static constexpr size_t most_blocks = 16;

    /// Takes the content of a whole frame that is neither DATA nor part of a header block.
    void add_control_frame(const Http2Frame &frame, Bytes content);
    size_t footprint() const;

    std::vector<std::shared_ptr<const Http2Block>> blocks;
    /// The request or the final response. A pushed request is among the server's `blocks`.
    std::shared_ptr<const Http2Block> head;
    std::bitset<256> frame_types;
    Http2Numbers error_codes, priorities, windows, table_sizes;
    std::vector<Http2Setting> settings;
};

/// The frames of a stream are one transaction, and so is each frame of the connection as a whole.
struct Http2Exchange {
    /// Null if it was not seen. The direction is that of an ordinary connection, as in `sides`.
    const HttpMessage *head(Direction sender) const {
        return sides[sender].head ? &sides[sender].head->message : nullptr;
    }
    /// Whether it has headers, settings, an error or a priority.
    bool is_worth_logging() const;

    uint32_t stream = 0;
    uint32_t number = 0;            ///< in its connection
    Direction client = to_server;   ///< in which the client sends
    std::array<Http2Side, 2> sides; ///< the client's is at `to_server`
};

} // namespace weir::proto
