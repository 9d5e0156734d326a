// Learns from the playlists that pass, and hands each segment that they list to a `Delivery`.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "proxy/hls/delivery.hh"
#include "weir/stage.hh"

namespace weir::proxy::hls {

struct RequestState {
    std::string viewer;
    /// The viewer's key after this reply, if it sets cookies.
    std::string next_viewer;
    /// The normalised target.
    std::string target;
    std::optional<SubRequests> requests;
    std::optional<Delivery> delivery;
    Viewers::Listing listing = Viewers::Listing::unknown;
    /// The client's copy of the playlist cannot be read, so a plain one has been asked for.
    bool is_refetching = false;
};

class HlsStage final : public Stage<RequestState> {
  public:
    HlsStage(std::shared_ptr<Viewers> viewers, const Settings &settings)
        : _viewers(std::move(viewers)), _settings(settings) {}

    Step request(Exchange &x, RequestState &state) override;
    Step reply(Exchange &x, RequestState &state) override;
    Step body(Exchange &x, RequestState &state, Direction, Slices &bytes, bool last) override;
    Step resume(Exchange &x, RequestState &state) override;
    Step drained(Exchange &x, RequestState &state) override;
    void done(Exchange &x, RequestState &state) override;

  private:
    Step read_playlist(Exchange &x, RequestState &state, SubRequests &requests);
    void follow_cookies(const RequestState &state);

    std::shared_ptr<Viewers> _viewers;
    Settings _settings;
};

} // namespace weir::proxy::hls
