// Decompresses one HTTP body, within limits.
#pragma once

#include <string_view>

#include <zlib.h>

#include "protocol/limits.hh"

namespace weir {

class Inflater {
  public:
    enum class State : uint8_t { running, finished, corrupt, limited };

    /// zlib's state and window.
    static constexpr size_t footprint = 40 * size_t{1024};

    Inflater() = default;
    Inflater(const Inflater &) = delete;
    Inflater &operator=(const Inflater &) = delete;
    ~Inflater() { inflateEnd(&_stream); }

    /// Whether a body that begins so has a gzip or a zlib header. Raw deflate has neither.
    static bool is_wrapped(uint8_t first_byte);

    void start(uint8_t first_byte, const ParserLimits &limits);
    /// Consumes input and returns how much of `output` it filled. While that is all of it, there
    /// may be more. Once it is no longer `running`, it reads nothing.
    size_t inflate(std::string_view &input, uint8_t *output, size_t size);
    State state() const { return _state; }

  private:
    uint64_t allowance() const;

    z_stream _stream{};
    const ParserLimits *_limits = nullptr;
    uint64_t _in = 0;
    uint64_t _out = 0;
    uint64_t _block_end = 0;
    State _state = State::finished;
    bool _gzip = false;
    bool _between_members = false;
};

} // namespace weir
