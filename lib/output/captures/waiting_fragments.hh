// The frames of fragments, which belong to no flow until their datagram is whole.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <tuple>

#include "output/sink/sink.hh"
#include "packet/decode/decoder.hh"

namespace weir::output {

/// Holds frames as the records of `capture_record`. Beyond its memory, the oldest datagram goes.
class WaitingFragments {
  public:
    WaitingFragments(const DecodeOptions &options, uint64_t memory)
        : _decoder(options), _timeout(options.fragment_timeout), _memory(memory) {}

    /// Keeps the frame of a fragment that the engine has stored.
    void add(const Packet &piece);
    /// Adds the earlier frames of a packet that was put together from fragments to `frames`.
    void take(const Packet &packet, RecordBatch &frames);

  private:
    /// The source, the destination, the VLANs and the ID.
    using Key = std::tuple<Address, Address, std::array<uint16_t, 3>, uint32_t>;

    struct Datagram {
        Key key;
        Time start;
        RecordBatch frames;
        uint64_t charged = 0;
    };
    using Index = std::map<Key, std::list<Datagram>::iterator>;

    static Key key_of(const Packet &packet, uint32_t id);
    std::optional<uint32_t> id_of_rebuilt(const Packet &level) const;
    Index::iterator erase(Index::iterator place);
    void expire(Time now);

    Decoder _decoder;
    Time _timeout;
    uint64_t _memory;
    uint64_t _used = 0;
    std::list<Datagram> _oldest_first;
    Index _index;
    std::string _record;
};

} // namespace weir::output
