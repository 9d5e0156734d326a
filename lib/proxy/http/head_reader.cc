#include "proxy/http/head_reader.hh"

#include <cstring>
#include <utility>

#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

constexpr size_t max_reply_fields = 1000;
constexpr size_t max_connection_options = 32;

/// Tests eight bytes at once for one below a space, or a DEL. Only such a byte makes its subtraction
/// borrow while its own top bit is clear.
bool has_control_byte(const char *bytes) {
    constexpr uint64_t ones = 0x0101010101010101;
    uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return (((word - ones * ' ') | ((word ^ ones * 0x7F) - ones)) & ~word & ones * 0x80) != 0;
}

/// Reads the lines of a head, which the scanner has found to end in CR and LF.
class FieldParser {
  public:
    FieldParser(std::string_view text, Headers &headers, Direction direction)
        : _at(text.data()), _end(_at + text.size()), _headers(headers),
          _is_request(direction == Direction::request) {}

    std::string_view line() {
        const char *start = _at;
        while (_end - _at >= 8 && !has_control_byte(_at))
            _at += 8;
        while (is_field_byte(*_at))
            ++_at;
        if (_at[0] != '\r' || _at[1] != '\n')
            throw HttpError("a line has a control byte");
        return {start, static_cast<size_t>(std::exchange(_at, _at + 2) - start)};
    }

    Framing fields(unsigned version, size_t max_fields) {
        _framing.version = version;
        for (size_t count = 0; *_at != '\r'; ++count) {
            if (count == max_fields)
                throw HttpError("there are too many fields", 431);
            const char *start = _at;
            while (is_in(token_bytes, *_at))
                ++_at;
            if (*_at != ':' || _at == start)
                throw HttpError("a field's name is not a token, or a line is folded");
            const std::string_view name(start, _at++ - start);
            take({name, ascii::trim(line())});
        }
        if (_at[1] != '\n')
            throw HttpError("a line has a control byte");
        return finish();
    }

  private:
    void take(const Header &field) {
        switch (own_field(field.name)) {
        case OwnField::none:
            return _headers.borrow(field);
        case OwnField::host:
            if (std::exchange(_framing.host, field.value) && _is_request)
                throw HttpError("there are two Host fields");
            return;
        case OwnField::content_length:
            return take_length(field.value);
        case OwnField::transfer_encoding:
            if (std::exchange(_framing.is_chunked, true) || !ascii::same(field.value, "chunked"))
                throw HttpError("the transfer coding is not chunked alone");
            return;
        case OwnField::connection:
            return take_options(field.value);
        case OwnField::upgrade:
            _framing.upgrade = field.value;
            return;
        case OwnField::expect:
            _framing.expects_continue = ascii::same(field.value, "100-continue");
            return;
        case OwnField::dropped:
            return;
        }
    }

    void take_length(std::string_view value) {
        const std::optional<uint64_t> length = decimal(value);
        if (!length || _framing.length.value_or(*length) != *length)
            throw HttpError("Content-Length is not one number");
        _framing.length = length;
    }

    void take_options(std::string_view list) {
        while (!list.empty()) {
            const std::string_view option = ascii::trim(ascii::take_until(list, ','));
            if (ascii::same(option, "keep-alive"))
                _framing.keeps_alive = true;
            else if (ascii::same(option, "close"))
                _closes = true;
            else if (ascii::same(option, "upgrade"))
                _upgrades = true;
            else if (_hop_by_hop.size() == max_connection_options)
                throw HttpError("Connection has too many options");
            else
                _hop_by_hop.push_back(option);
        }
    }

    Framing finish() {
        if (_framing.is_chunked && (_framing.length || _framing.version == 10))
            throw HttpError("Transfer-Encoding comes with Content-Length, or in HTTP/1.0");
        for (const std::string_view name : _hop_by_hop)
            _headers.remove(name);
        _framing.keeps_alive = !_closes && (_framing.keeps_alive || _framing.version == 11);
        _framing.expects_continue &= _framing.version == 11;
        if (_is_request && (!_upgrades || _framing.version == 10))
            _framing.upgrade = {};
        return _framing;
    }

    const char *_at;
    const char *_end;
    Headers &_headers;
    bool _is_request;
    Framing _framing;
    std::vector<std::string_view> _hop_by_hop;
    bool _closes = false;
    bool _upgrades = false;
};

unsigned version_of(std::string_view text) {
    if (text.size() != 8 || text.substr(0, 5) != "HTTP/" || !ascii::is_digit(text[5]) ||
        text[6] != '.' || !ascii::is_digit(text[7]))
        throw HttpError("the first line has no version of HTTP");
    if (text[5] != '1')
        throw HttpError("the version is not HTTP/1", 505);
    return text[7] == '0' ? 10 : 11;
}

/// Returns the host, if the target is a whole URL.
std::optional<std::string_view> take_target(std::string_view target, HttpRequest &request) {
    if (!ascii::starts_with(target, "http://") && !ascii::starts_with(target, "https://")) {
        request.set_target(target);
        return std::nullopt;
    }
    target.remove_prefix(target.find('/') + 2);
    const std::string_view host = ascii::take(target, target.find_first_of("/?"));
    request.set_target(target.substr(0, 1) == "/" ? std::string(target)
                                                  : "/" + std::string(target));
    return host;
}

/// After a switch to one of these, further requests would reach the server without passing a stage.
bool hides_requests(std::string_view protocols) {
    return ascii::contains(protocols, "h2") || ascii::contains(protocols, "http") ||
           ascii::contains(protocols, "tls");
}

} // namespace

size_t HeadScanner::scan(const Slices &input, size_t max_size, bool allows_bare_lf) {
    size_t offset = 0;
    for (const Slice &slice : input) {
        const size_t start = std::exchange(offset, offset + slice.size);
        if (offset <= _scanned)
            continue;
        const std::string_view text = slice.text().substr(0, max_size - start);
        for (size_t at = _scanned - start; (at = text.find('\n', at)) != std::string_view::npos;) {
            const bool has_cr = (at == 0 ? _previous : text[at - 1]) == '\r';
            if (!has_cr && !allows_bare_lf)
                throw HttpError("a line ends in a bare LF");
            const size_t end = start + ++at;
            if (end - std::exchange(_line_start, end) == (has_cr ? 2 : 1)) {
                *this = {};
                return end;
            }
        }
        if (offset >= max_size)
            throw HttpError("the head is too large", 431);
        _scanned = offset;
        _previous = text.back();
    }
    return 0;
}

std::string_view take_text(Slices &input, size_t size, std::pmr::memory_resource &arena) {
    auto *text = static_cast<char *>(arena.allocate(size, 1));
    input.copy_to(text, size);
    input.drop(size);
    return {text, size};
}

std::string_view take_head_with_crlf(Slices &input, size_t size, std::pmr::memory_resource &arena) {
    const std::string_view head = take_text(input, size, arena);
    auto *text =
        static_cast<char *>(arena.allocate(size + std::count(head.begin(), head.end(), '\n'), 1));
    size_t count = 0;
    for (const char byte : head) {
        if (byte == '\n' && (count == 0 || text[count - 1] != '\r'))
            text[count++] = '\r';
        text[count++] = byte;
    }
    return {text, count};
}

Framing parse_request(std::string_view head, HttpRequest &request, size_t max_fields) {
    FieldParser parser(head, request.headers, Direction::request);
    std::string_view line = parser.line();
    const std::string_view method = ascii::take_until(line, ' ');
    const std::string_view target = ascii::take_until(line, ' ');
    request.version = version_of(line);
    request.set_method(method);
    const std::optional<std::string_view> url_host = take_target(target, request);

    const Framing framing = parser.fields(request.version, max_fields);
    if (!framing.host && request.version == 11)
        throw HttpError("there is no Host field");
    if (const std::optional<std::string_view> host = url_host ? url_host : framing.host)
        request.set_host(*host);
    request.length = framing.length;
    request.has_body = framing.length || framing.is_chunked;
    request.takes_interim_replies = request.version == 11;
    if (!framing.is_chunked && framing.length.value_or(0) == 0 && !hides_requests(framing.upgrade))
        request.upgrade = framing.upgrade;
    return framing;
}

Framing parse_reply(std::string_view head, StatusLine &line, Headers &headers) {
    FieldParser parser(head, headers, Direction::reply);
    line.reason = parser.line();
    const unsigned version = version_of(ascii::take_until(line.reason, ' '));
    const std::string_view digits = ascii::take_until(line.reason, ' ');
    line.status = digits.size() == 3 ? decimal(digits).value_or(0) : 0;
    if (line.status < 100)
        throw HttpError("the status does not have three digits");
    return parser.fields(version, max_reply_fields);
}

void parse_trailers(std::string_view text, Headers &trailers) {
    FieldParser(text, trailers, Direction::reply).fields(11, max_reply_fields);
}

} // namespace weir::proxy
