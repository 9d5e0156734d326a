// The instances of connectionless layers, such as fragmented datagrams. They are not flows:
// subscribers never see them, and the timeout and memory limit of fragments apply to them.
#pragma once

#include <list>

#include "packet/decode/decoder.hh"
#include "engine/layers/names.hh"
#include "engine/layers/message_buffer.hh"
#include "engine/tcp/reassembler.hh"

namespace weir::engine::layers {

struct Assembly {
    std::vector<uint8_t> data;
    TcpEnd end{};
    MessageBuffer buffer;
    uint64_t highest = 0;
    uint32_t frames = 0; ///< that brought what is stored
    uint32_t frame_bytes = 0;
    Time deadline = 0;
    uint64_t charged = 0;
    FlowKey key{}; ///< whose pieces these are, for the record of their loss
    uint8_t sender = 0;
    uint32_t name = 0;
    uint32_t number = 0;
    uint64_t turn = 0;    ///< of the latest packet that waits here
    bool blocked = false; ///< its last piece was dropped, and the receiver has the others
};

class Assemblies {
  public:
    Assemblies(const Options &options, size_t data_size);

    /// Both calls restart the instance's timeout.
    Assembly *find(const Key &key, Time now);
    Assembly &create(const Key &key, Time now);
    void destroy(Assembly &assembly);

    struct Stored {
        uint64_t flags; ///< of `inserted`
        Anomaly anomaly;
    };
    Stored store(Assembly &assembly, const Block &block);
    /// What is in order so far.
    MessageBuffer assemble(Assembly &assembly);

    /// Gives up those that are overdue, and the oldest while there are too many. Call it only
    /// between packets.
    Decoder::Losses trim(Time now);
    bool is_over_limit() const { return memory() > _memory_limit; }

  private:
    using Position = std::list<Assembly>::iterator;

    uint64_t memory() const { return _memory + _reassembler.backlogs().memory(); }
    void touch(Position assembly, Time now);
    void recharge(Assembly &assembly);

    size_t _data_size;
    Time _timeout;
    uint64_t _memory_limit;
    uint64_t _memory = 0;
    Names _names;
    Reassembler _reassembler;
    std::list<Assembly> _oldest_first;
    std::vector<Position> _by_number;
    std::vector<uint32_t> _free_numbers;
};

} // namespace weir::engine::layers
