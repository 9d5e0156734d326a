// Turns proxied bytes into the frames of a TCP connection, for a chain to inspect.
#pragma once

#include <random>
#include <unordered_set>

#include "weir/exchange.hh"

namespace weir::proxy {

/// Where the frames go.
class FrameOutlet {
  public:
    /// Returns whether the chain let the frame pass. Its TCP header begins at `tcp_offset`.
    virtual bool inspect(Bytes frame, size_t tcp_offset) = 0;

  protected:
    ~FrameOutlet() = default;
};

/// What one thread's flows into one chain share.
class Tap {
  public:
    FrameOutlet *outlet = nullptr;
    /// What becomes of a frame when there is no outlet.
    bool passes_unseen = false;

  private:
    friend class TapFlow;

    /// The hashes of the open flows' ends, so that no two flows look like one.
    std::unordered_set<uint64_t> _open;
    std::vector<uint8_t> _frame;
    std::string _payload;
    std::minstd_rand _random{std::random_device()()};
};

class TapFlow {
  public:
    /// An IP packet with this much still fits 64 KB.
    static constexpr size_t max_payload = 60000;

    TapFlow(std::shared_ptr<Tap> tap, const Endpoint &client, const Endpoint &server);
    TapFlow(const TapFlow &) = delete;
    TapFlow &operator=(const TapFlow &) = delete;
    ~TapFlow() { close(true); }

    /// Shows the handshake. If the server or another open flow has the client's port, or if
    /// `is_first` is false, it takes a port at random. These two return whether the chain let
    /// everything pass.
    bool open(bool is_first);
    bool send(Direction direction, Slices &bytes);
    /// Shows that one end has finished.
    bool end(Direction direction);
    /// Ends it with FINs, or else with a reset.
    void close(bool is_orderly);
    const Tap &tap() const { return *_tap; }

  private:
    bool show(size_t sender, uint8_t flags, std::string_view payload = {});
    uint64_t hash() const;

    std::shared_ptr<Tap> _tap;
    /// These are indexed by `Direction`, and so begin with the client.
    std::array<Endpoint, 2> _ends;
    std::array<uint32_t, 2> _next{};
    std::array<uint32_t, 2> _unacknowledged{};
    std::array<bool, 2> _has_ended{};
    bool _is_open = false;
};

} // namespace weir::proxy
