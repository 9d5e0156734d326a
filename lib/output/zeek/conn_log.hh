// Zeek's conn.log.
#pragma once

#include <optional>

#include "output/zeek/conn_summary.hh"
#include "output/line.hh"
#include "output/log.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::output {

class ConnLogWriter final : public Subscriber {
  public:
    enum class Syntax : uint8_t { tsv, json };

    /// What it must be told of each flow, whichever event it logs.
    static constexpr EventSet needs() {
        return EventSet(EventKind::packet, Hook::sender) | EventKind::error;
    }

    /// The lines that start a log with tabs. A writer adds them before its first record, with that
    /// record's time, unless the log has a header by then.
    static std::string header(std::optional<Time> opened);

    /// Writes a record for each filter's event, and for the built-in events in `logged`.
    ConnLogWriter(Log &log, Syntax syntax, EventSet logged, uint32_t capacity)
        : _log(log), _syntax(syntax), _logged(logged), _summaries(capacity) {}

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override { _summaries[slot] = {}; }
    void flush() override { _log.flush(); }

  private:
    void write_record(const Flow &flow, uint32_t slot, const Control &control);

    Log &_log;
    Syntax _syntax;
    EventSet _logged;
    PerFlow<ConnSummary> _summaries;
    Line _line;
    bool _started = false;
};

} // namespace weir::output
