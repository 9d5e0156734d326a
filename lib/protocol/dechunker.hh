// Takes the chunk framing off a body, with http-parser.
#pragma once

#include <string_view>

#include <http_parser.h>

namespace weir {

class Dechunker {
  public:
    enum class State : uint8_t { running, finished, corrupt };

    void start();
    /// Consumes input through the next piece of data, which it returns. That is empty if the input
    /// or the body ends first.
    std::string_view read(std::string_view &input);
    /// Passes over lost bytes. False if they may have held framing.
    bool skip(uint64_t count);
    State state() const { return _state; }

  private:
    void read_framing(char byte);
    void execute(std::string_view bytes);

    http_parser _parser{};
    uint64_t _data_left = 0; ///< of the current chunk
    State _state = State::finished;
    bool _line_begun = false;
};

} // namespace weir
