// Makes a JPEG file smaller by zeroing DCT coefficients. It computes no DCT and no pixels.
#pragma once

#include <optional>
#include <string>

#include "proxy/jpeg/layout.hh"

namespace weir::proxy::jpeg {

/// Which coefficients of each block are zeroed. The DC coefficient never is.
struct Loss {
    /// Those after the first so many, in zigzag order.
    unsigned keep = 64;
    /// Those whose dequantised size is below this times their frequency, which is the sum of their
    /// row and column in the block. So fine texture goes first, and sharp edges stay.
    unsigned strength = 0;
};

/// The whole image with this loss. It is empty if the image is malformed, or if less than a tenth of
/// the file would be saved.
std::optional<std::string> shrink(std::string_view file, const Layout &layout, Loss loss);

/// The same for a file whose first `sent` bytes have gone to the client: it returns the bytes that
/// must follow those. A sequential image has the loss from the first MCU row that is wholly unsent.
/// A progressive one ends after the first scan that leaves no greater loss than `strength` allows.
std::optional<std::string> shrink_rest(std::string_view file, const Layout &layout, size_t sent,
                                       unsigned strength);

} // namespace weir::proxy::jpeg
