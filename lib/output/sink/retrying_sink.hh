// Keeps a failed write from ending a live run.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "output/sink/fault.hh"
#include "output/sink/sink.hh"

namespace weir::output {

/// Gives up the records that another sink fails to write, and tries again with the next ones.
/// `notify` is told when writes begin to fail, and when they work again. Any failure makes the
/// process's exit status 1.
///
/// Only a `std::system_error` counts as a failed write. The other sink must be able to go on after
/// one, with other records.
class RetryingSink final : public Sink {
  public:
    RetryingSink(std::unique_ptr<Sink> sink, std::string name, FaultHandler notify)
        : _sink(std::move(sink)), _name(std::move(name)), _notify(std::move(notify)) {}

    /// Throws for any reason but a full disk, since the output is then named or set up wrongly.
    void start() override;
    bool connect() override;
    size_t write(Records records) override;
    uint64_t take_refused() override;
    void set_header(std::string_view bytes) override;
    void reopen() override { _sink->reopen(); }
    bool has_reader() const override { return _sink->has_reader(); }

  private:
    using Clock = std::chrono::steady_clock;

    /// Returns whether the step succeeded.
    template <typename Step>
    bool attempt(Step &&step);
    void note_failure(const std::system_error &error);
    void note_success();

    std::unique_ptr<Sink> _sink;
    std::string _name;
    FaultHandler _notify;
    bool _started = false;
    bool _ready = false;                ///< whether the last `connect` went without a failure
    std::optional<std::string> _header; ///< until the other sink has it
    std::optional<Clock::time_point> _last_failure; ///< none while writing works
    uint64_t _lost = 0;
};

} // namespace weir::output
