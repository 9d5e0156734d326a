#include "protocol/dechunker.hh"

#include <array>

#include "protocol/ascii.hh"
#include "weir/options.hh"

namespace weir {

void Dechunker::start() {
    // The library reads only whole messages, so it is shown a head of the plainest kind.
    static const http_parser after_head = [] {
        constexpr std::string_view head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
        const http_parser_settings silent{};
        http_parser parser{};
        http_parser_init(&parser, HTTP_RESPONSE);
        parser.lenient_http_headers = 1;
        http_parser_execute(&parser, &silent, head.data(), head.size());
        return parser;
    }();
    _parser = after_head;
    _data_left = 0;
    _state = State::running;
    _line_begun = false;
}

std::string_view Dechunker::read(std::string_view &input) {
    while (_state == State::running && _data_left == 0 && !input.empty())
        read_framing(ascii::take(input, 1).front());
    const std::string_view data = ascii::take(input, _data_left);
    if (!data.empty()) {
        _data_left -= data.size();
        execute(data);
    }
    return data;
}

bool Dechunker::skip(uint64_t count) {
    static constexpr std::array<char, 4096> filler{};
    if (count > _data_left || count > mebibyte)
        return false;
    while (count > 0) {
        std::string_view input(filler.data(), std::min<uint64_t>(count, filler.size()));
        count -= read(input).size();
    }
    return true;
}

// Servers take a bare line feed, and blanks before a size. The library takes neither.
void Dechunker::read_framing(char byte) {
    if (byte == '\n') {
        execute("\r\n");
        _line_begun = false;
    } else if (!ascii::is_space(byte)) {
        execute({&byte, 1});
        _line_begun = true;
    } else if (byte != '\r' && _line_begun) {
        execute(" ");
    }
}

void Dechunker::execute(std::string_view bytes) {
    static const http_parser_settings settings = [] {
        http_parser_settings callbacks{};
        callbacks.on_chunk_header = [](http_parser *parser) {
            static_cast<Dechunker *>(parser->data)->_data_left = parser->content_length;
            return 0;
        };
        callbacks.on_message_complete = [](http_parser *parser) {
            static_cast<Dechunker *>(parser->data)->_state = State::finished;
            return 0;
        };
        return callbacks;
    }();
    _parser.data = this;
    http_parser_execute(&_parser, &settings, bytes.data(), bytes.size());
    if (HTTP_PARSER_ERRNO(&_parser) != HPE_OK) {
        _state = State::corrupt;
        _data_left = 0;
    }
}

} // namespace weir
