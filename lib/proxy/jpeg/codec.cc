#include "proxy/jpeg/codec.hh"

#include <utility>

namespace weir::proxy::jpeg {
namespace {

JDIMENSION round_up(JDIMENSION number, JDIMENSION step) {
    return (number + step - 1) / step * step;
}

void copy_table(const JHUFF_TBL *from, JHUFF_TBL *&to, jpeg_compress_struct &owner) {
    if (!from)
        return;
    if (!to)
        to = jpeg_alloc_huff_table(reinterpret_cast<j_common_ptr>(&owner));
    *to = *from;
    to->sent_table = FALSE;
}

} // namespace

ErrorTrap::ErrorTrap() : jpeg_error_mgr{} {
    jpeg_std_error(this);
    error_exit = [](j_common_ptr info) {
        // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
        std::longjmp(static_cast<ErrorTrap *>(info->err)->_return_point, 1);
    };
    // A negative level is a warning of corrupt data, which each decoder repairs in its own way.
    emit_message = [](j_common_ptr info, int level) {
        if (level < 0)
            info->err->error_exit(info);
    };
}

void Decoder::read(std::string_view file, Observer before_row) {
    _before_row = std::move(before_row);
    progress_monitor = [](j_common_ptr common) {
        const auto &decoder = *static_cast<Decoder *>(common->progress);
        if (decoder._before_row)
            decoder._before_row(decoder.info);
    };
    info.err = &_trap;
    _trap.run([&] {
        jpeg_create_decompress(&info);
        info.progress = this;
        jpeg_mem_src(&info, reinterpret_cast<const unsigned char *>(file.data()), file.size());
        jpeg_read_header(&info, TRUE);
        coefficients = jpeg_read_coefficients(&info);
    });
    // A component has no table if no scan has mentioned it.
    for (int component = 0; component < info.num_components; ++component)
        if (!info.comp_info[component].quant_table)
            throw CodecError();
}

JBLOCKROW Decoder::row(int component, JDIMENSION number) {
    JBLOCKROW blocks = nullptr;
    _trap.run([&] {
        blocks = *info.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&info),
                                               coefficients[component], number, 1, TRUE);
    });
    return blocks;
}

void Encoder::copy_parameters(Decoder &source) {
    _info.err = &_trap;
    _trap.run([&] {
        jpeg_create_compress(&_info);
        jpeg_copy_critical_parameters(&source.info, &_info);
    });
    _info.write_JFIF_header = _info.write_Adobe_marker = FALSE;
}

std::string Encoder::write(Decoder &source, size_t max_size) {
    std::string file(max_size, '\0');
    if (file.empty())
        throw CodecError();
    next_output_byte = reinterpret_cast<JOCTET *>(file.data());
    free_in_buffer = file.size();
    init_destination = term_destination = [](j_compress_ptr) {};
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
        info->err->error_exit(reinterpret_cast<j_common_ptr>(info));
        return FALSE;
    };
    _info.dest = this;
    _trap.run([&] {
        jpeg_write_coefficients(&_info, source.coefficients);
        jpeg_finish_compress(&_info);
    });
    file.resize(file.size() - free_in_buffer);
    return file;
}

std::string Encoder::write_optimised(Decoder &source, size_t max_size) {
    copy_parameters(source);
    _info.optimize_coding = TRUE;
    if (source.info.progressive_mode)
        _trap.run([&] { jpeg_simple_progression(&_info); });
    return write(source, max_size);
}

std::string Encoder::write_like_source(Decoder &source, size_t max_size) {
    const jpeg_decompress_struct &from = source.info;
    copy_parameters(source);
    _info.restart_interval = from.restart_interval;
    _trap.run([&] {
        for (int table = 0; table < NUM_HUFF_TBLS; ++table) {
            copy_table(from.dc_huff_tbl_ptrs[table], _info.dc_huff_tbl_ptrs[table], _info);
            copy_table(from.ac_huff_tbl_ptrs[table], _info.ac_huff_tbl_ptrs[table], _info);
        }
    });
    for (int component = 0; component < from.num_components; ++component) {
        _info.comp_info[component].dc_tbl_no = from.comp_info[component].dc_tbl_no;
        _info.comp_info[component].ac_tbl_no = from.comp_info[component].ac_tbl_no;
    }
    // libjpeg makes up the blocks that pad an MCU at the image's edge, and other encoders fill them
    // differently. In an image of whole MCUs, it writes the blocks that were read.
    if (from.num_components > 1) {
        _info.image_width = round_up(from.image_width, DCTSIZE * from.max_h_samp_factor);
        _info.image_height = round_up(from.image_height, DCTSIZE * from.max_v_samp_factor);
    }
    return write(source, max_size);
}

} // namespace weir::proxy::jpeg
