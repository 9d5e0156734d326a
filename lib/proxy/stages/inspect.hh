// Lets bytes go on only after a chain has seen them and let them pass.
#pragma once

#include "proxy/http/head_writer.hh"
#include "proxy/stages/tap_flow.hh"
#include "weir/stage.hh"

namespace weir::proxy {

struct Inspection {
    std::unique_ptr<TapFlow> flow;
    /// These are indexed by `Direction`. A writer exists once the head has been shown.
    std::array<std::optional<BodyWriter>, 2> writers;
    std::array<bool, 2> has_ended{};
    ReplyForm form;
};

class InspectStage final : public Stage<Inspection> {
  public:
    /// A request waits for this much of its body, but no longer than this. So a server hears nothing
    /// of an ordinary request that is blocked for its body.
    static constexpr size_t max_gathered = mebibyte;
    static constexpr Time max_gather_time = second;

    explicit InspectStage(std::shared_ptr<Tap> tap) : _tap(std::move(tap)) {}

    Step request(Exchange &x, Inspection &state) override;
    Step reply(Exchange &x, Inspection &state) override;
    Step body(Exchange &x, Inspection &state, Direction direction, Slices &bytes,
              bool last) override;
    void done(Exchange &x, Inspection &state) override;

  private:
    struct ConnectionFlow;

    ConnectionFlow &connection_flow(Exchange &x);
    bool take_flow(Exchange &x, Inspection &state);

    std::shared_ptr<Tap> _tap;
};

} // namespace weir::proxy
