#include "proxy/jpeg/transcode.hh"

#include <array>
#include <bitset>
#include <cstdlib>

#include "proxy/jpeg/codec.hh"

namespace weir::proxy::jpeg {
namespace {

/// The index in a block of each coefficient in zigzag order.
constexpr std::array<uint8_t, DCTSIZE2> zigzag = {
    0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
    41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
    30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};
/// No coefficient of 8-bit samples is larger. libjpeg's encoder does not always check that.
constexpr int max_coefficient = 2047;
/// libjpeg's decoder reads up to 8 bytes ahead, and each may be followed by a stuffed zero.
constexpr size_t max_read_ahead = 16;

/// For each coefficient of a block, the least quantised size that is kept.
using Thresholds = std::array<JCOEF, DCTSIZE2>;
/// The pairs of a run of zeros and a size for which a Huffman table has a code.
using Symbols = std::bitset<256>;

unsigned frequency(unsigned index) {
    return index / DCTSIZE + index % DCTSIZE;
}

size_t useful_size(size_t size) {
    return size - size / 10;
}

Thresholds thresholds_for(Loss loss, const JQUANT_TBL &table) {
    Thresholds least{};
    for (unsigned position = 1; position < DCTSIZE2; ++position) {
        const unsigned index = zigzag[position];
        const unsigned step = std::max<unsigned>(table.quantval[index], 1);
        least[index] = position < loss.keep ? (loss.strength * frequency(index) + step - 1) / step
                                            : max_coefficient + 1;
    }
    return least;
}

Symbols symbols_of(const JHUFF_TBL &table) {
    size_t count = 0;
    for (int length = 1; length <= 16; ++length)
        count += table.bits[length];
    Symbols symbols;
    for (size_t at = 0; at < std::min(count, symbols.size()); ++at)
        symbols.set(table.huffval[at]);
    return symbols;
}

bool can_encode(const JCOEF *block, const Symbols &symbols) {
    constexpr unsigned end_of_block = 0x00;
    constexpr unsigned sixteen_zeros = 0xF0;
    unsigned run = 0;
    for (unsigned position = 1; position < DCTSIZE2; ++position, ++run) {
        const unsigned size = std::abs(block[zigzag[position]]);
        if (size == 0)
            continue;
        const unsigned bits = 32 - __builtin_clz(size);
        if ((run >= 16 && !symbols[sixteen_zeros]) || !symbols[run % 16 << 4 | bits])
            return false;
        run = -1U;
    }
    return run == 0 || symbols[end_of_block];
}

/// With `symbols`, a block stays as it is if it would otherwise need a code that is not among them.
void zero_block(JCOEF *block, const Thresholds &least, const Symbols *symbols) {
    std::array<JCOEF, DCTSIZE2> kept;
    int all_bits = 0;
    for (unsigned index = 0; index < DCTSIZE2; ++index) {
        const int size = std::abs(block[index]);
        all_bits |= size;
        kept[index] = size < least[index] ? 0 : block[index];
    }
    if (all_bits > max_coefficient)
        throw CodecError();
    if (!symbols || can_encode(kept.data(), *symbols))
        std::copy(kept.begin(), kept.end(), block);
    else if (!can_encode(block, *symbols))
        throw CodecError();
}

enum class Tables : uint8_t { optimised, original };

/// Applies the loss from the MCU row `first_row` on, and checks the blocks of all rows.
void zero_coefficients(Decoder &image, Loss loss, JDIMENSION first_row, Tables tables) {
    for (int number = 0; number < image.info.num_components; ++number) {
        const jpeg_component_info &component = image.info.comp_info[number];
        const Thresholds none{};
        const Thresholds least = thresholds_for(loss, *component.quant_table);
        std::optional<Symbols> symbols;
        if (tables == Tables::original)
            symbols = symbols_of(*image.info.ac_huff_tbl_ptrs[component.ac_tbl_no]);
        // The blocks that pad an MCU exist only in a scan of several components.
        const bool is_padded = tables == Tables::original && image.info.num_components > 1;
        const JDIMENSION rows = is_padded ? image.info.total_iMCU_rows * component.v_samp_factor
                                          : component.height_in_blocks;
        const JDIMENSION columns = is_padded ? image.info.MCUs_per_row * component.h_samp_factor
                                             : component.width_in_blocks;
        for (JDIMENSION row = 0; row < rows; ++row) {
            JBLOCKROW blocks = image.row(number, row);
            for (JDIMENSION column = 0; column < columns; ++column)
                zero_block(blocks[column], row / component.v_samp_factor < first_row ? none : least,
                           symbols ? &*symbols : nullptr);
        }
    }
}

/// Whether a progressive image may end after the scan that is being read.
bool is_precise_enough(const jpeg_decompress_struct &info, unsigned strength) {
    for (int component = 0; component < info.num_components; ++component)
        for (unsigned position = 0; position < DCTSIZE2; ++position) {
            const int missing_bits = info.coef_bits[component][position];
            const unsigned index = zigzag[position];
            const JQUANT_TBL *table = info.comp_info[component].quant_table;
            if (missing_bits < 0 || !table ||
                ((1U << missing_bits) - 1) * table->quantval[index] >
                    strength * std::max(frequency(index), 1U))
                return false;
        }
    return true;
}

/// Whether its only scan has all components, in the order in which the encoder writes them.
bool has_one_scan(const jpeg_decompress_struct &info, const Layout &layout) {
    for (int at = 0; at < info.comps_in_scan; ++at)
        if (info.cur_comp_info[at] != &info.comp_info[at])
            return false;
    return layout.scans.size() == 1 && info.comps_in_scan == info.num_components;
}

/// A whole file that should begin with the same `sent` bytes, or an empty one.
std::string continuation(std::string_view file, const Layout &layout, size_t sent,
                         unsigned strength) {
    JDIMENSION first_unsent_row = 0;
    std::optional<size_t> early_end;
    Decoder image;
    image.read(file, [&](const jpeg_decompress_struct &info) {
        const size_t scan = info.input_scan_number - 1;
        if (!info.progressive_mode) {
            if (file.size() - info.src->bytes_in_buffer < sent + max_read_ahead)
                first_unsent_row = info.input_iMCU_row + 1;
        } else if (!early_end && info.input_iMCU_row == 0 && scan < layout.scans.size() &&
                   layout.scans[scan].end >= sent && is_precise_enough(info, strength)) {
            early_end = layout.scans[scan].end;
        }
    });
    if (early_end)
        return std::string(file.substr(0, *early_end)).append(end_of_image);
    if (image.info.progressive_mode || !has_one_scan(image.info, layout))
        return {};

    zero_coefficients(image, {DCTSIZE2, strength}, first_unsent_row, Tables::original);
    std::string written = Encoder().write_like_source(image, file.size());
    const std::optional<Layout> new_layout = read_layout(written);
    if (!new_layout)
        return {};
    written.replace(0, new_layout->scans[0].begin, file.substr(0, layout.scans[0].begin));
    return written;
}

} // namespace

std::optional<std::string> shrink(std::string_view file, const Layout &layout, Loss loss) try {
    std::string metadata;
    for (const Extent &segment : layout.metadata)
        metadata += segment.in(file);
    if (metadata.size() >= useful_size(file.size()))
        return std::nullopt;
    Decoder image;
    image.read(file);
    zero_coefficients(image, loss, 0, Tables::optimised);
    std::string written =
        Encoder().write_optimised(image, useful_size(file.size()) - metadata.size());
    written.insert(start_of_image.size(), metadata);
    return written;
} catch (const CodecError &) {
    return std::nullopt;
}

std::optional<std::string> shrink_rest(std::string_view file, const Layout &layout, size_t sent,
                                       unsigned strength) try {
    const std::string whole = continuation(file, layout, sent, strength);
    // An encoder may have made choices that libjpeg does not repeat, such as other padding bits.
    if (whole.size() <= sent || whole.compare(0, sent, file.substr(0, sent)) != 0 ||
        whole.size() - sent >= useful_size(file.size() - sent))
        return std::nullopt;
    return whole.substr(sent);
} catch (const CodecError &) {
    return std::nullopt;
}

} // namespace weir::proxy::jpeg
