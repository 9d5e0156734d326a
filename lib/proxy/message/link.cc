// Sends messages to a server, and pairs its replies with them by ID or by order.
#include "proxy/message/protocol.hh"
#include "proxy/pool/server_link.hh"

namespace weir::proxy {
namespace {

class MessageLink final : public ServerLink {
  public:
    MessageLink(std::shared_ptr<Backend> backend, const MessageProtocol &protocol)
        : ServerLink(std::move(backend)), _reader(protocol) {}

  private:
    uint64_t write_head(Exchange &x) override {
        Slices message = x.head<RequestMessage>().bytes;
        const uint64_t id = _reader.framer().id_of(message).value_or(0);
        _reader.framer().write(Direction::request, message, channel().output);
        return id;
    }
    void write_body(Slices &, bool) override {}

    void read() override {
        while (!is_closed()) {
            std::optional<Slices> message = _reader.read(Direction::reply, channel().input);
            if (!message)
                return;
            const std::optional<uint64_t> id = _reader.framer().id_of(*message);
            const auto request =
                std::find_if(_requests.begin(), _requests.end(),
                             [&](const Request &one) { return !id || one.tag == *id; });
            if (request == _requests.end())
                throw std::invalid_argument("a reply that nobody asked for");
            if (Forward *forward = request->forward)
                forward->exchange.set_head(
                    Direction::reply, &forward->exchange.make<ReplyMessage>(std::move(*message)));
            Slices none;
            finish_reply(request - _requests.begin(), none, true);
        }
    }
    bool has_partial_reply() const override {
        return _reader.partial_size() != 0 || !channel().input.empty();
    }
    bool multiplexes() const override { return true; }

    MessageReader _reader;
};

} // namespace

std::unique_ptr<ServerLink> MessageProtocol::make_link(std::shared_ptr<Backend> backend) const {
    return std::make_unique<MessageLink>(std::move(backend), *this);
}

} // namespace weir::proxy
