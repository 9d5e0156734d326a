// Writes one EVE record for each exchange.
#pragma once

#include "output/eve/eve.hh"
#include "weir/http_head.hh"
#include "weir/stage.hh"

namespace weir::proxy {

/// The exchange as it passed the log. Later stages may change the request.
struct AccessState {
    Time began = 0;
    std::string_view method;
    std::string_view host;
    std::string_view target;
    std::optional<std::string_view> user_agent;
    std::optional<std::string_view> referer;
    unsigned status = 0;
    size_t message_bytes[2]{};
};

class AccessLogStage final : public Stage<AccessState>, private output::EveRecord {
  public:
    explicit AccessLogStage(output::Log log) : EveRecord(_log), _log(std::move(log)) {}

    /// From now on it writes where `log` does, or nowhere. Its thread must not be running.
    void redirect(const output::Log *log);
    /// Any thread may call it.
    uint64_t records() const { return _records.load(std::memory_order_relaxed); }

    Step request(Exchange &x, AccessState &state) override;
    Step reply(Exchange &x, AccessState &state) override;
    void done(Exchange &x, AccessState &state) override;
    void tick() override;

  private:
    void add_end(std::string_view address_name, std::string_view port_name, const Endpoint &end);
    void add_http(const HttpRequest &request, const AccessState &state);

    output::Log _log;
    std::atomic<uint64_t> _records = 0;
    bool _is_open = true;
};

} // namespace weir::proxy
