// How the rule engine gets the transactions, bodies and files of every protocol. It is called while
// the parser runs, so nothing is copied for it.
#pragma once

#include "proto/probe_state.hh"
#include "weir/control.hh"

namespace weir::proto {

/// The call of a parser during which a listener is called.
struct ParserCall {
    const Event &event;
    Control &control; ///< it acts for the listener's subscription
    uint8_t protocol; ///< its place in the registry
};

class TransactionListener {
  public:
    /// The protocols whose parsers must run for it.
    virtual ProtocolSet protocols() const = 0;
    virtual bool wants(uint8_t protocol, uint32_t event) const = 0;
    virtual bool wants_files(uint8_t protocol) const = 0;

    virtual void on_transaction(const ParserCall &, uint32_t event, const Transaction &) = 0;
    virtual void on_file(const ParserCall &, StreamId file, const FileInfo &) = 0;
    // These are for both files and nested streams, and may name one that the listener does not know.
    virtual void on_data(const ParserCall &, StreamId, const Chunk &) = 0;
    virtual void on_close(const ParserCall &, StreamId, const FileEnd &) = 0;
    virtual void on_discard(const ParserCall &, StreamId) = 0;

    /// Whether an inline chain must block the flow, now that the parser could not read some bytes.
    virtual bool must_block(const ParserCall &, Anomaly anomaly) = 0;

  protected:
    ~TransactionListener() = default;
};

/// A transaction of `fileinfo` in the arena, for a file of which only the name is known so far.
const Transaction &file_transaction(std::string_view name, const Transaction *carrier,
                                    Arena &arena);

} // namespace weir::proto
