// The commands that clients send to Redis, in RESP. Each is a line `*WORDS`, and then for each word
// a line `$SIZE` and a line of that many bytes.
#include <weir/click/package.hh>

#include <charconv>
#include <set>

enum RedisEvent : uint32_t { command_event, value_event };

struct Command : weir::Transaction {
    std::string name;
    std::string key;
    uint64_t words = 0;

    // Only these commands show their arguments, so AUTH, HELLO and CONFIG never show a password.
    bool has_key() const {
        static const std::set<std::string_view> names = {"APPEND", "DEL",   "GET",  "HGET", "HSET",
                                                         "LPUSH",  "RPUSH", "SADD", "SET"};
        return names.count(name) != 0;
    }
};

class RedisParser : public weir::Parser {
  public:
    void data(weir::Direction direction, const weir::Chunk &chunk,
              weir::ParserContext &context) override {
        if (direction == weir::to_client)
            return;
        if (chunk.gap != 0)
            return stop(context);
        for (weir::Bytes rest = chunk.bytes; !rest.empty();) {
            const weir::Bytes piece = rest.first(is_in_word() ? _size - _offset : 1);
            rest = rest.after(piece.size);
            if (is_in_word()) {
                read_word(piece, context);
            } else if (!read_line(piece.text().front(), context)) {
                if (_is_confirmed) {
                    ++context.budget().counters.malformed;
                    context.report_uninspected(weir::Anomaly::bad_message);
                }
                return stop(context);
            }
        }
    }
    void end(weir::ParserContext &context) override { end_value(context); }

  private:
    static constexpr size_t longest_line = 22, longest_name = 32, longest_key = 256;

    bool is_in_word() const { return _offset < _size; }

    // Takes one byte of a line, and returns false if the line is malformed.
    bool read_line(char byte, weir::ParserContext &context) {
        _line += byte;
        if (byte != '\n')
            return _line.size() <= longest_line;
        const std::string line = std::exchange(_line, {});
        if (_expected == '\r')
            return line == "\r\n" && end_word(context);
        uint64_t number = 0;
        const auto [after, error] = std::from_chars(&line[1], line.data() + line.size(), number);
        if (line[0] != _expected || error != std::errc() || std::string_view(after) != "\r\n")
            return false;
        if (_expected == '*') {
            _command = {};
            _command.words = number;
            _word = 0;
            _expected = number == 0 ? '*' : '$';
        } else {
            _size = number;
            _offset = 0;
            _expected = '\r';
        }
        return true;
    }

    void read_word(weir::Bytes piece, weir::ParserContext &context) {
        if (_word == 0) {
            for (const uint8_t byte : piece.first(longest_name - _command.name.size()))
                _command.name += static_cast<char>(std::toupper(byte));
        } else if (_word == 1 && _command.has_key()) {
            _command.key += piece.first(longest_key - _command.key.size()).text();
        } else if (_command.has_key() && context.stream_wanted(value_event)) {
            if (!_value)
                _value = context.open_stream();
            context.stream_data(value_event, *_value, weir::to_server, {piece, _offset},
                                &context.arena().make<Command>(_command));
        }
        _offset += piece.size;
    }

    bool end_word(weir::ParserContext &context) {
        if (_value)
            context.close_stream(value_event, *_value, weir::to_server, {{}, _size});
        end_value(context);
        _is_confirmed = true;
        context.confirm();
        _expected = ++_word < _command.words ? '$' : '*';
        if (_expected == '*') {
            ++context.budget().counters.messages;
            context.raise(command_event, context.arena().make<Command>(_command));
        }
        return true;
    }

    void end_value(weir::ParserContext &context) {
        if (const auto value = std::exchange(_value, std::nullopt))
            context.end_stream(value_event, *value);
    }
    void stop(weir::ParserContext &context) {
        end_value(context);
        context.finish();
    }

    Command _command;
    std::string _line;
    char _expected = '*';                       // the first byte of the next line
    uint64_t _word = 0, _size = 0, _offset = 0; // the word's number, its size, and the bytes read
    std::optional<weir::StreamId> _value;
    bool _is_confirmed = false;
};

static const weir::Protocol redis = {
    {"redis",
     "The commands that a client sends to Redis.",
     {{"command", "A command is whole.", weir::EventSpec::message, true},
      {"value", "An argument that follows a key.", weir::EventSpec::stream}},
     {weir::field<Command>("command", "Its name, in capitals.", &Command::name),
      weir::field<Command>("key", "The first 256 bytes of its key.", &Command::key),
      weir::field<Command>("words", "The number of its words.", &Command::words)},
     command_event},
    [](const weir::Opening &opening) {
        const bool may_begin = opening.direction == weir::to_server && opening.bytes[0] == '*';
        return may_begin ? weir::Probe::yes : weir::Probe::no;
    },
    weir::parser_type<RedisParser>()};

WEIR_PROTOCOL_PACKAGE(redis, redis)
