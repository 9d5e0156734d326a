// The JPEG files that servers send through AdaptJPEG.
// Instruments: lib/proxy/jpeg/layout.cc
#include "../unit/jpeg_samples.hh"
#include "proxy/jpeg/transcode.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

/// The decoder throws at an error or a warning, and that is a finding.
void expect_smaller_image(std::string_view original, std::string_view changed) {
    EXPECT_LT(changed.size(), original.size());
    EXPECT_TRUE(proxy::jpeg::read_layout(changed));
    proxy::jpeg::Decoder before;
    proxy::jpeg::Decoder after;
    before.read(original);
    after.read(changed);
    EXPECT_EQ(after.info.image_width, before.info.image_width);
    EXPECT_EQ(after.info.image_height, before.info.image_height);
    EXPECT_EQ(after.info.jpeg_color_space, before.info.jpeg_color_space);
}

} // namespace

std::vector<std::string> seeds() {
    std::vector<std::string> inputs;
    for (const auto &form : proxy::jpeg::samples::every_form(20, 35))
        inputs.push_back("\x3F\x10\x01\x01" + proxy::jpeg::samples::make_image(form));
    return inputs;
}

void run(std::string_view input) {
    Tape tape(input);
    const proxy::jpeg::Loss loss{tape.u8() % 64U + 1, tape.u8() % 65U};
    const size_t offset = tape.u16();
    const std::string_view file = tape.take(input.size());
    const std::optional<proxy::jpeg::Layout> layout = proxy::jpeg::read_layout(file);
    if (!layout)
        return;
    if (const std::optional<std::string> whole = shrink(file, *layout, loss))
        expect_smaller_image(file, *whole);
    const size_t sent = offset % (file.size() + 1);
    if (const std::optional<std::string> rest = shrink_rest(file, *layout, sent, loss.strength))
        expect_smaller_image(file, std::string(file.substr(0, sent)) + *rest);
}

} // namespace weir::fuzz
