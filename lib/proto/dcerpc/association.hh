// Joins fragments, pairs responses with requests, and remembers which interfaces are bound.
#pragma once

#include <map>
#include <tuple>

#include "proto/dcerpc/call.hh"
#include "proto/pending_table.hh"
#include "proto/record_reader.hh"
#include "weir/protocol.hh"

namespace weir::proto {

/// The parser of the connection, the datagrams or the pipe.
class DcerpcCarrier {
  public:
    virtual ParserContext &context() = 0;
    /// Gives a new call its `number`.
    virtual void begin_call(DcerpcCall &) = 0;
    /// Makes a transaction of the carrier's own type, in the arena, for a copy of the call.
    virtual DcerpcTransaction &make_transaction(const DcerpcCall &) = 0;

    /// Whether the last 8 bytes of a response's fixed header count as part of its body. Suricata
    /// counts them over TCP, and the offsets in its rules depend on that.
    virtual bool has_long_response_body() const { return false; }

  protected:
    ~DcerpcCarrier() = default;
};

/// The calls between one client and one server. It raises the events of `dcerpc_event`.
class DcerpcAssociation {
  public:
    static constexpr size_t most_calls = 1024;
    static constexpr size_t longest_stub = 16 * mebibyte;

    /// Reads the next bytes of a stream. Before it `is_recognised`, it stops and returns false at
    /// bytes that are no PDU.
    bool read_stream(Direction direction, Bytes bytes, DcerpcCarrier &carrier);
    /// Bytes of the stream were lost. `UINT64_MAX` stands for an unknown number.
    void skip(Direction direction, uint64_t gap);
    /// Returns whether it is a PDU.
    bool read_datagram(Direction direction, Bytes wire, DcerpcCarrier &carrier);
    /// No more is coming, so every call is raised as far as it is known.
    void flush(DcerpcCarrier &carrier);

    bool is_recognised() const { return _is_recognised; }
    /// The latest call that is not over, or else the latest of all. Null if there was none.
    const DcerpcCall *current_call() const;
    size_t footprint() const;

  private:
    /// The message of a call that is being joined.
    struct Fragments {
        std::string body;
        size_t stub_at = 0;
        size_t stub_size = 0;
        bool is_cut = false;
        std::map<uint16_t, std::string> early; ///< datagrams that came before their turn
        size_t early_size = 0;
        uint32_t next_number = 0;
    };
    struct OpenCall {
        DcerpcCall call;
        Fragments fragments;

        size_t footprint() const;
    };
    struct Binding {
        DcerpcInterface interface;
        bool is_accepted;
    };
    using Key = std::tuple<Direction, uint32_t, Uuid>;
    using Calls = PendingTable<Key, OpenCall>;

    void read_pdu(Direction direction, const DcerpcPdu &pdu, Bytes wire, DcerpcCarrier &carrier);
    Calls::Id find_request(const Key &key, const DcerpcPdu &pdu, DcerpcCarrier &carrier);
    Calls::Id find_response(const Key &key, const DcerpcPdu &pdu, DcerpcCarrier &carrier);
    Calls::Id begin_call(const Key &key, const DcerpcPdu &pdu, DcerpcCarrier &carrier);
    void apply_results(DcerpcCall &call, const DcerpcPdu &answer);
    void end_call(Calls::Id id, DcerpcCarrier &carrier);

    static void add_in_order(OpenCall &open, Direction role, const DcerpcPdu &pdu, Bytes wire,
                             DcerpcCarrier &carrier);
    static bool add_early(OpenCall &open, Direction role, DcerpcCarrier &carrier);
    static void add_fragment(OpenCall &open, Direction role, const DcerpcPdu &pdu,
                             DcerpcCarrier &carrier);
    static void end_message(OpenCall &open, Direction role, DcerpcCarrier &carrier);

    std::array<RecordReader, 2> _readers;
    Calls _calls;
    std::map<uint16_t, Binding> _bindings; ///< by context
    std::optional<DcerpcCall> _latest;
    bool _is_recognised = false;
    bool _has_gap = false;
    bool _has_dropped_call = false;
};

} // namespace weir::proto
