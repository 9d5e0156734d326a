// Writes JPEG files of many forms, for unit tests and as the fuzzer's seeds.
#pragma once

#include <cmath>
#include <cstdlib>
#include <random>
#include <vector>

#include "proxy/jpeg/codec.hh"

namespace weir::proxy::jpeg::samples {

struct Form {
    unsigned width = 200;
    unsigned height = 152;
    J_COLOR_SPACE space = JCS_YCbCr;
    /// The sampling factors of the first component.
    int across = 2;
    int down = 2;
    bool is_optimised = false;
    bool is_progressive = false;
    bool is_arithmetic = false;
    unsigned restart_interval = 0;
    std::vector<jpeg_scan_info> scans{};
};

/// Waves and sharp stripes, under noise.
inline std::string make_image(const Form &form, unsigned seed = 1) {
    jpeg_error_mgr errors{};
    jpeg_compress_struct info{};
    info.err = jpeg_std_error(&errors);
    jpeg_create_compress(&info);
    unsigned char *bytes = nullptr;
    unsigned long size = 0;
    jpeg_mem_dest(&info, &bytes, &size);
    const bool has_black = form.space == JCS_CMYK || form.space == JCS_YCCK;
    info.image_width = form.width;
    info.image_height = form.height;
    info.input_components = form.space == JCS_GRAYSCALE ? 1 : has_black ? 4 : 3;
    info.in_color_space = form.space == JCS_GRAYSCALE ? JCS_GRAYSCALE
                          : has_black                 ? JCS_CMYK
                                                      : JCS_RGB;
    jpeg_set_defaults(&info);
    jpeg_set_colorspace(&info, form.space);
    jpeg_set_quality(&info, 90, TRUE);
    info.comp_info[0].h_samp_factor = form.across;
    info.comp_info[0].v_samp_factor = form.down;
    info.optimize_coding = form.is_optimised;
    info.arith_code = form.is_arithmetic;
    info.restart_interval = form.restart_interval;
    if (form.is_progressive)
        jpeg_simple_progression(&info);
    if (!form.scans.empty()) {
        info.scan_info = form.scans.data();
        info.num_scans = form.scans.size();
    }
    jpeg_start_compress(&info, TRUE);
    std::mt19937 random(seed);
    std::vector<JSAMPLE> line(form.width * info.input_components);
    for (unsigned y = 0; y < form.height; ++y) {
        for (size_t at = 0; at < line.size(); ++at) {
            const size_t x = at / info.input_components;
            const double wave = 40 * std::sin((x + 2.0 * y) / (9 + at % info.input_components));
            line[at] = 50 + wave + (x + y) / 37 % 2 * 110 + random() % 40;
        }
        JSAMPROW row = line.data();
        jpeg_write_scanlines(&info, &row, 1);
    }
    jpeg_finish_compress(&info);
    jpeg_destroy_compress(&info);
    std::string file(reinterpret_cast<char *>(bytes), size);
    std::free(bytes);
    return file;
}

/// One of each colour space, sampling and coding that is adapted.
inline std::vector<Form> every_form(unsigned width, unsigned height) {
    std::vector<Form> forms;
    const Form bases[] = {
        {width, height, JCS_YCbCr, 2, 2},     {width, height, JCS_YCbCr, 2, 1},
        {width, height, JCS_YCbCr, 1, 2},     {width, height, JCS_YCbCr, 4, 1},
        {width, height, JCS_GRAYSCALE, 1, 1}, {width, height, JCS_GRAYSCALE, 2, 2},
        {width, height, JCS_RGB, 1, 1},       {width, height, JCS_CMYK, 1, 1},
        {width, height, JCS_YCCK, 2, 2}};
    for (const Form &base : bases) {
        forms.push_back(base);
        forms.emplace_back(base).is_optimised = true;
        forms.emplace_back(base).is_progressive = true;
        forms.emplace_back(base).restart_interval = 5;
    }
    return forms;
}

} // namespace weir::proxy::jpeg::samples
