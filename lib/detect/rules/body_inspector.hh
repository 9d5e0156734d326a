// Inspects the bodies and files that are not a part of a stream's message: those of HTTP/2, files of
// every protocol, and bodies that rules transform.
#pragma once

#include <functional>
#include <map>

#include "base/lru_pool.hh"
#include "detect/rules/message.hh"
#include "proto/transaction_listener.hh"

namespace weir::detect::rules {

/// A body is read once for each list of transforms that its rules have. The calls that name an
/// unknown body do nothing.
class BodyInspector {
  public:
    /// A `StreamId`, or a larger number for a body that has none.
    using BodyId = uint64_t;
    /// See `StreamInspector::decide_leading`.
    using DecideLeading = std::function<bool(const MatchContext &)>;

    BodyInspector(Detector &detector, uint64_t memory, uint64_t &evictions,
                  DecideLeading decide_leading)
        : _detector(detector), _decide_leading(std::move(decide_leading)),
          _messages(memory, evictions) {}

    bool is_open(uint32_t slot, BodyId id) const { return _bodies.count({slot, id}) != 0; }
    /// If only a part of a file is sent, `first_offset` and `reaches_end` say where it lies.
    void open(const ParserCall &call, BodyId id, const Route &route, const FieldSource &source,
              uint64_t first_offset = 0, bool reaches_end = true);
    void add(const ParserCall &call, BodyId id, const Chunk &chunk);
    void close(const ParserCall &call, BodyId id, const FileEnd &end);
    void discard(uint32_t slot, BodyId id);
    void forget(uint32_t slot);

  private:
    class Reader;
    struct Reading {
        PoolHandle message;
        std::optional<Buffer> transforms;
    };
    struct Body {
        Route route;
        uint64_t first_offset;
        bool reaches_end;
        uint64_t next_offset;
        std::optional<std::string> file_name;
        std::vector<Reading> readings;
    };
    using Bodies = std::map<std::pair<uint32_t, BodyId>, Body>;

    template <typename Visitor>
    void for_each_reader(const ParserCall &call, Body &body, Visitor &&visit);
    Bodies::iterator erase(Bodies::iterator body);

    Detector &_detector;
    const DecideLeading _decide_leading;
    /// Streams have another pool, so that making room for a body never evicts the message that is
    /// being parsed.
    LruPool<Message> _messages;
    Bodies _bodies;
    Views _views;
};

} // namespace weir::detect::rules
