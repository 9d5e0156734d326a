#include "detect/rules/message.hh"

#include <algorithm>

#include "base/ascii.hh"

namespace weir::detect::rules {
namespace {

constexpr auto first_part = static_cast<size_t>(Buffer::uri);

/// Whether `text` begins like `pattern` as far as it goes. In the pattern, `#` is any digit.
bool may_begin(std::string_view text, std::string_view pattern) {
    text = text.substr(0, pattern.size());
    return std::equal(text.begin(), text.end(), pattern.begin(), [](char byte, char wanted) {
        return wanted == '#' ? ascii::is_digit(byte) : byte == wanted;
    });
}

/// Leaves out what may be the start of a response's head. Behind other bytes, the parser takes only
/// a regular status line for one.
View before_head(View view) {
    const std::string_view text = view.bytes.text();
    size_t size = text.size() - ascii::trim_front(text).size();
    if (!may_begin(text.substr(size), "HTTP/"))
        while (size < text.size() && !may_begin(text.substr(size), "HTTP/1.# ###"))
            size = std::min(text.find('H', size + 1), text.size());
    view.bytes = view.bytes.first(size);
    return view;
}

} // namespace

void Head::assign(const proto::HttpMessage &message) {
    // In the order of `Buffer`.
    const std::array<std::string_view, buffer_count - first_part> parts{
        message.uri(),         message.raw_uri(),     message.headers(),
        message.raw_headers(), message.cookies(),     message.raw_cookies(),
        message.method(),      message.status_code(), message.status_message()};
    const std::string_view text = message.head();
    const Bytes bytes = ascii::bytes_of(text);
    _copy.assign(bytes.begin(), bytes.end());

    // Most parts lie within the text. The others are put behind it.
    std::array<size_t, buffer_count - first_part> places{};
    for (size_t at = 0; at < parts.size(); ++at) {
        const std::string_view part = parts[at];
        if (part.empty())
            continue;
        const std::less<> before;
        const bool within = !before(part.data(), text.data()) && before(part.data(), text.end());
        places[at] = within ? part.data() - text.data() : _copy.size();
        if (const Bytes apart = ascii::bytes_of(part); !within)
            _copy.insert(_copy.end(), apart.begin(), apart.end());
    }
    for (size_t at = 0; at < parts.size(); ++at)
        _parts[first_part + at] = {_copy.data() + places[at], parts[at].size()};
    _begin = message.begin;
    _end = message.head_end();
    _present = true;
    _is_request = message.is_request();
}

void Head::show(Views &views) const {
    static constexpr View empty_part{{}, 0, 0, Edge::closed, Source::head};
    for (size_t part = first_part; part < buffer_count; ++part) {
        views.buffers[part] = empty_part;
        views.buffers[part].bytes = _parts[part];
    }
    views.head_end = _end;
}

void Message::show(Views &views, uint64_t start, const Horizon &horizon, bool http_possible) const {
    View raw = wire.view(start, horizon.wire);
    raw.bytes = raw.bytes.first(horizon.end - std::min(horizon.end, raw.at));
    static constexpr View absent{{}, 0, 0, Edge::closed};
    const View awaited{{}, 0, 0, horizon.wire};
    const View content = body == Body::on_wire   ? wire.view(body_origin, horizon.wire)
                         : body == Body::decoded ? decoded.view(body_origin, horizon.body)
                                                 : awaited;
    views[Buffer::raw] = raw;
    if (head.present()) {
        head.show(views);
        views[Buffer::client_body] = head.is_request() ? content : absent;
        views[Buffer::file] = head.is_request() ? raw : content;
        return;
    }
    std::fill(views.buffers.begin() + first_part, views.buffers.end(),
              http_possible ? awaited : absent);
    views[Buffer::client_body] = http_possible ? awaited : absent;
    // Where there is no file, Snort reads the payload.
    const bool head_may_come = http_possible && horizon.wire == Edge::open && !horizon.moves_on &&
                               inquiry.group->reads_files;
    views[Buffer::file] = body == Body::decoded ? content : head_may_come ? before_head(raw) : raw;
}

size_t Message::footprint() const {
    return wire.footprint() + decoded.footprint() + head.footprint() + inquiry.footprint();
}

} // namespace weir::detect::rules
