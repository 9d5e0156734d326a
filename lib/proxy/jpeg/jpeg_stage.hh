// The stage of AdaptJPEG, which decides what each image loses, and when.
#pragma once

#include "proxy/core/memory.hh"
#include "proxy/jpeg/client_rates.hh"
#include "proxy/jpeg/transcode.hh"
#include "weir/http_head.hh"
#include "weir/stage.hh"

namespace weir::proxy::jpeg {

struct Settings {
    /// A link that carries this many bytes in a second gets the originals.
    uint64_t fast_rate = 1'250'000;
    /// The greatest `Loss::strength`, which is the floor for the quality.
    unsigned max_strength = 32;
    /// Unless it is 0, every image keeps this many coefficients of each block, whatever the link.
    unsigned keep = 0;
    /// The bytes of the largest image that is adapted.
    uint64_t max_size = 8 * mebibyte;
};

/// The strength for so many bytes on a link of this rate. It is 0 if they should pass unchanged.
unsigned strength_for(const Settings &settings, uint64_t rate, uint64_t size);

struct ImageState {
    enum class Phase : uint8_t {
        passing,   ///< There is nothing to decide, or nothing more.
        gathering, ///< The head waits for the whole body.
        shrinking, ///< The head waits for a worker.
        watching,  ///< The image is leaving through the queue, where its rest can be replaced.
        splicing,  ///< The queue is locked, and waits for a worker.
    };

    Phase phase = Phase::passing;
    /// The request asks the server whether the client's degraded image is still valid.
    bool is_revalidation = false;
    /// The reply is an image, so its connection is measured.
    bool is_measured = false;
    bool is_spliced = false;
    /// The strength of the last attempt to splice.
    unsigned strength = 0;
    /// Counts a body before it has come, so that many at once cannot all find memory to be free.
    std::optional<memory::Charge> reservation;
    /// The body to send, in one piece.
    Slices image;
    Layout layout;
    /// It is set once a worker has finished, and has no bytes if the image must stay as it is.
    std::optional<Slices> result;
};

class JpegStage final : public Stage<ImageState> {
  public:
    JpegStage(std::shared_ptr<ClientRates> rates, const Settings &settings)
        : _rates(std::move(rates)), _settings(settings) {}

    Step request(Exchange &x, ImageState &state) override;
    Step reply(Exchange &x, ImageState &state) override;
    Step resume(Exchange &x, ImageState &state) override;
    Step body(Exchange &x, ImageState &state, Direction, Slices &bytes, bool last) override;
    Step drained(Exchange &x, ImageState &state) override;
    void done(Exchange &x, ImageState &state) override;

  private:
    std::optional<uint64_t> link_rate(Exchange &x);
    std::optional<Loss> loss_for(std::optional<uint64_t> rate, uint64_t size) const;
    bool may_adapt(std::optional<uint64_t> rate, uint64_t size) const;
    Step on_gathered(Exchange &x, ImageState &state);

    std::shared_ptr<ClientRates> _rates;
    Settings _settings;
};

} // namespace weir::proxy::jpeg
