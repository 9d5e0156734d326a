// The place in a pipeline where a byte stream becomes the exchanges of a protocol.
#pragma once

#include "proxy/core/client.hh"

namespace weir::proxy {

class FramingStage final : public Stage<> {
  public:
    explicit FramingStage(std::shared_ptr<const Protocol> protocol)
        : protocol(std::move(protocol)) {}

    /// It is called only if other stages come first. Otherwise the protocol reads the socket itself.
    Step request(Exchange &x, NoState &) override;

    const std::shared_ptr<const Protocol> protocol;
};

/// The session for a new connection whose pipeline begins at `first`.
std::unique_ptr<Session> open_session(Client &client, Channel &channel, Node &first);

} // namespace weir::proxy
