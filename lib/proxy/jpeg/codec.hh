// Owns libjpeg's objects, and turns its errors and warnings into exceptions.
#pragma once

#include <csetjmp>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

// It needs <cstdio> first.
#include <jpeglib.h>

namespace weir::proxy::jpeg {

/// The image is malformed, or its new form does not fit the space that was allowed.
struct CodecError : std::runtime_error {
    CodecError() : std::runtime_error("the image cannot be transcoded") {}
};

/// libjpeg's error handler must not return, and an exception must not pass through C code.
class ErrorTrap : public jpeg_error_mgr {
  public:
    ErrorTrap();

    /// Runs calls to libjpeg, and throws `CodecError` if one fails or warns. They are left by
    /// `longjmp`, so `calls` must have no variable with a destructor.
    template <typename Calls>
    void run(Calls calls) {
        if (setjmp(_return_point) != 0) // NOLINT(modernize-avoid-setjmp-longjmp)
            throw CodecError();
        calls();
    }

  private:
    std::jmp_buf _return_point{};
};

/// Decodes a file as far as its quantised DCT coefficients.
class Decoder : private jpeg_progress_mgr {
  public:
    using Observer = std::function<void(const jpeg_decompress_struct &)>;

    Decoder() : jpeg_progress_mgr{} {}
    Decoder(const Decoder &) = delete;
    Decoder &operator=(const Decoder &) = delete;
    ~Decoder() { jpeg_destroy_decompress(&info); }

    /// `before_row` is called before each MCU row of each scan, and must not throw.
    void read(std::string_view file, Observer before_row = {});
    /// The blocks in one row of a component, with those that only pad its last MCU.
    JBLOCKROW row(int component, JDIMENSION number);

    jpeg_decompress_struct info{};
    jvirt_barray_ptr *coefficients = nullptr;

  private:
    ErrorTrap _trap;
    Observer _before_row;
};

/// Writes the coefficients of a decoder as a file with no metadata.
class Encoder : private jpeg_destination_mgr {
  public:
    Encoder() : jpeg_destination_mgr{} {}
    Encoder(const Encoder &) = delete;
    Encoder &operator=(const Encoder &) = delete;
    ~Encoder() { jpeg_destroy_compress(&_info); }

    /// Writes with the Huffman tables that suit the coefficients best. Call only one of these two,
    /// and only once. They throw if the file would have `max_size` bytes or more.
    std::string write_optimised(Decoder &source, size_t max_size);
    /// Writes a scan in which unchanged blocks have the same bits as in the source's only scan. The
    /// file's header may state a larger size than the source's.
    std::string write_like_source(Decoder &source, size_t max_size);

  private:
    void copy_parameters(Decoder &source);
    std::string write(Decoder &source, size_t max_size);

    jpeg_compress_struct _info{};
    ErrorTrap _trap;
};

} // namespace weir::proxy::jpeg
