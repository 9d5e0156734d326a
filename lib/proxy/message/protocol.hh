// A protocol of whole messages, whose ends a `Framer` finds.
#pragma once

#include "proxy/core/client.hh"
#include "weir/framer.hh"

namespace weir::proxy {

class MessageProtocol final : public Protocol {
  public:
    using Make = std::function<std::unique_ptr<Framer>()>;

    /// A client may have this many requests unanswered before its connection is no longer read.
    static constexpr unsigned max_outstanding = 128;

    /// What the framer said of a request when it arrived. It is metadata of the exchange.
    struct Facts {
        bool is_independent = false;
    };

    /// `make_framer` is kept for as long as any framer that it has made.
    explicit MessageProtocol(Make make_framer) : make_framer(std::move(make_framer)) {}

    std::unique_ptr<Session> make_session(Client &client, Channel &channel,
                                          Node &first) const override;
    std::unique_ptr<ServerLink> make_link(std::shared_ptr<Backend> backend) const override;
    Traits traits(Exchange &x) const override;

    const Make make_framer;
};

/// Takes messages from one connection, within `Framer::max_message_size`.
class MessageReader {
  public:
    explicit MessageReader(const MessageProtocol &protocol)
        : _code(protocol.shared_from_this()), _framer(protocol.make_framer()) {}

    /// Returns the next message, if it is complete. Throws `std::exception`.
    std::optional<Slices> read(Direction direction, Slices &input);
    Framer &framer() { return *_framer; }
    size_t partial_size() const { return _partial.size(); }

  private:
    std::shared_ptr<const Protocol> _code;
    std::unique_ptr<Framer> _framer;
    Slices _partial;
};

} // namespace weir::proxy
