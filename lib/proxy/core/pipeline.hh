// One thread's copy of the graph behind a source of connections.
#pragma once

#include <deque>

#include "proxy/core/lane.hh"
#include "proxy/core/latest.hh"
#include "weir/stage.hh"

namespace weir::proxy {

/// Makes a stage for one thread. It may throw.
using MakeStage = std::function<std::shared_ptr<StageBase>()>;

class Node {
  public:
    /// `update` returns a newer stage, or null if there is none.
    Node(std::string name, std::shared_ptr<StageBase> stage, MakeStage update = {})
        : name(std::move(name)), _stage(std::move(stage)), _update(std::move(update)) {}

    /// The stage that a new exchange enters.
    const std::shared_ptr<StageBase> &stage() {
        if (std::shared_ptr<StageBase> newer = _update ? _update() : nullptr)
            _stage = std::move(newer);
        return _stage;
    }

    const std::string name;
    std::vector<Node *> outputs;

  private:
    std::shared_ptr<StageBase> _stage;
    MakeStage _update;
};

struct ClientLimits {
    Time head_timeout = 10 * second;
    Time stall_timeout = 60 * second;
    Time idle_timeout = 60 * second;
    Time tunnel_timeout = 3600 * second;
};

struct Pipeline {
    Lane &lane;
    ClientLimits limits{};
    std::deque<Node> nodes{};
};

} // namespace weir::proxy
