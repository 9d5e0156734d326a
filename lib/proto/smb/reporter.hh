// Numbers the transactions of one SMB connection, and passes its findings to the application layer.
#pragma once

#include "proto/smb/transaction.hh"
#include "weir/protocol.hh"

namespace weir::proto {

/// In the rest of the parser, `to_server` means from the SMB client. In a connection whose start was
/// not seen, that may be the flow's `to_client`.
class SmbReporter {
  public:
    static constexpr size_t longest_name = 4096;

    ParserContext *context = nullptr; ///< of the present call
    Direction client = to_server;     ///< the flow's direction in which the SMB client sends
    std::string dialect = "unknown";

    /// Converts a direction of the flow to one of SMB, or back.
    Direction oriented(Direction direction) const {
        return client == to_server ? direction : opposite(direction);
    }
    uint64_t next_number() { return _transactions++; }

    /// A copy in the arena, with what is known of the connection by now.
    SmbTransaction &publish(SmbTransaction transaction, Arena &arena) const {
        auto &copy = arena.make<SmbTransaction>(std::move(transaction));
        copy.dialect = dialect;
        copy.orientation = client;
        _published_size += copy.footprint();
        return copy;
    }
    /// The footprints of all those copies so far.
    uint64_t published_size() const { return _published_size; }
    void raise(uint32_t event, const SmbTransaction &transaction) const {
        if (context->wanted(event))
            context->raise(event, publish(transaction, context->arena()));
    }
    void report_malformed() const {
        ++context->budget().counters.malformed;
        context->report_uninspected(Anomaly::bad_message);
    }
    void report_oversized() const {
        ++context->budget().counters.oversized;
        context->report_uninspected(Anomaly::message_limit);
    }

    /// Cuts a name that will be copied into the transactions of later messages, however small those are.
    std::string limited(std::string name) const {
        if (name.size() <= longest_name)
            return name;
        report_oversized();
        return name.substr(0, longest_name);
    }

  private:
    uint64_t _transactions = 0;
    mutable uint64_t _published_size = 0;
};

} // namespace weir::proto
