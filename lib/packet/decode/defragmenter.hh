// Holds IPv4 and IPv6 fragments until their datagrams are whole, within a time and a memory limit.
#pragma once

#include <list>
#include <map>

#include "packet/decode/layer.hh"
#include "packet/decode/delivery_check.hh"
#include "packet/decode/pieces.hh"
#include "weir/decode_options.hh"
#include "weir/packet.hh"

namespace weir::packet {

/// A copy of a fragment may arrive after its datagram was finished, and would then be built into
/// the next datagram with that ID. So the pieces of finished datagrams are remembered, and repeats
/// of them that open a new datagram are *tentative*: they are used if they make a whole on their
/// own, or if the transport checksum proves that they belong.
///
/// Inline, the pieces leave before their datagram is whole, and the receiver keeps them. So a
/// datagram that is dropped or given up here, or that the receiver may have only in part, leaves its
/// ID *blocked* for one timeout: no piece that could complete it passes.
class Defragmenter {
  public:
    explicit Defragmenter(const DecodeOptions &options);
    Defragmenter(const Defragmenter &) = delete;
    Defragmenter &operator=(const Defragmenter &) = delete;

    struct Result {
        Anomaly refusal = Anomaly::none;
        std::optional<Rebuilt> whole;
    };
    Result add(const Datagram &datagram, const Fragment &fragment, const Tags &tags,
               const FrameTally &tally, Time now);

    /// Call before adding the pieces that a frame holds.
    void begin_frame(Bytes frame) {
        _frame = frame;
        _just_finished.clear();
    }
    /// Blocks the IDs of the datagrams that this frame has finished.
    void block_finished(Time now);

    /// Gives up the oldest datagrams until the rest take no more than this.
    void shrink_to(uint64_t memory);
    void expire(Time now);
    Time next_expiry() const {
        return std::min(_partials.empty() ? never : _partials.front().deadline,
                        _blocked.empty() ? never : _blocked.front().deadline);
    }

    /// A datagram that was given up.
    struct Loss {
        FlowKey key;    ///< its ports are zero unless the first piece came
        uint8_t sender; ///< which end of `key` sent it
        Anomaly reason; ///< `fragment_timeout` or `fragment_evicted`
    };
    using Losses = std::vector<Loss>;
    Losses take_losses();
    uint64_t memory() const { return _memory; }

  private:
    struct Key {
        Address source;
        Address destination;
        uint32_t id;
        uint32_t tunnel;
        std::array<uint16_t, 3> vlan;
        uint8_t version;
        uint8_t protocol;

        bool operator<(const Key &other) const {
            return std::memcmp(this, &other, sizeof(Key)) < 0;
        }
    };
    static_assert(std::has_unique_object_representations_v<Key>);

    struct Partial {
        Key key;
        Time deadline;
        uint64_t memory = 0;
        std::vector<Piece> pieces; ///< in order of arrival
        size_t tentative = 0;      ///< how many of the first `pieces` are tentative
        Progress all;
        Progress trusted;
        DeliveryCheck delivery; ///< inline only
        bool blocked = false;
        uint8_t protocol = 0; ///< as the latest piece names it

        bool only_repeats() const { return tentative == pieces.size(); }
    };
    using Position = std::list<Partial>::iterator;

    static Key key_of(const Datagram &datagram, const Fragment &fragment, const Tags &tags);
    Position find_or_start(const Key &key);
    Anomaly refusal_of(const Key &key, const Piece &piece);
    void block(Position partial);
    Time deadline() const {
        return _timeout == 0 ? never : _now + std::min(_timeout, never - _now);
    }
    void store(Partial &partial, Piece piece);
    void drop_tentative(Partial &partial);
    Result finish(Position partial, std::optional<Rebuilt> whole);
    static Loss loss_of(const Partial &partial, Anomaly reason);
    void give_up_oldest(Anomaly reason);
    void erase(Position partial);
    uint64_t &remembered(uint64_t digest) { return _finished[digest % _finished.size()]; }

    Time _timeout;
    uint64_t _memory_limit;
    bool _forwarding;
    Time _now = 0;
    Bytes _frame;
    std::array<uint32_t, 1024> _turns{}; ///< inline, pieces so far, by a hash of their source
    uint64_t _memory = 0;
    Losses _losses;
    std::vector<Key> _just_finished;
    std::list<Partial> _partials;    ///< oldest first
    std::list<Partial> _blocked;     ///< oldest first, and without pieces
    std::map<Key, Position> _index;  ///< a tree, so that no choice of keys makes it slow
    std::vector<uint64_t> _finished; ///< digests of pieces; a newer one takes an older one's slot
};

} // namespace weir::packet
