#include "detect/rules/message.hh"

#include <algorithm>

#include "base/ascii.hh"

namespace weir::detect::rules {
namespace {

/// Whether `text` begins like `pattern` as far as it goes. In the pattern, `#` is any digit.
bool may_begin(std::string_view text, std::string_view pattern) {
    text = text.substr(0, pattern.size());
    return std::equal(text.begin(), text.end(), pattern.begin(), [](char byte, char wanted) {
        return wanted == '#' ? ascii::is_digit(byte) : byte == wanted;
    });
}

/// Cuts the view off before anything that may be the start of a response's head. After other bytes,
/// the parser accepts only a well-formed status line as such a start.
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

void Message::show(Views &views, uint64_t start, const ReadLimit &read_limit,
                   const Surroundings &surroundings) const {
    View raw = wire.view(start, read_limit.wire);
    raw.bytes = raw.bytes.first(read_limit.end - std::min(read_limit.end, raw.at));
    static constexpr View absent{{}, 0, 0, Edge::closed};
    const View awaited{{}, 0, 0, read_limit.wire};
    const View content = body == Body::on_wire   ? wire.view(body_origin, read_limit.wire)
                         : body == Body::decoded ? decoded.view(body_origin, read_limit.body)
                                                 : awaited;
    views[Buffer::raw] = raw;
    views.head = head.present() ? &head : nullptr;
    if (head.present()) {
        views.head_end = head_end;
        views[Buffer::client_body] = is_request ? content : absent;
        views[Buffer::sent_file] = is_request ? absent : content;
        views[Buffer::file] = is_request ? raw : content;
        return;
    }
    const View &of_http = surroundings.may_be_http ? awaited : absent;
    views.fields_edge = of_http.edge;
    views[Buffer::client_body] = of_http;
    // A mail that a client sends has its attachments inspected as files.
    views[Buffer::sent_file] = surroundings.direction == to_server ? absent
                               : body == Body::decoded             ? content
                                                                   : awaited;
    // Where there is no file, Snort 2 reads the payload.
    const bool head_may_come = surroundings.may_be_http && read_limit.wire == Edge::open &&
                               !read_limit.about_to_slide && match_state.group->reads_files;
    views[Buffer::file] = body == Body::decoded       ? content
                          : surroundings.is_of_frames ? absent
                          : head_may_come             ? before_head(raw)
                                                      : raw;
}

void Message::empty() {
    match_state.clear();
    wire.restart(0);
    decoded.restart(0);
    transformer.reset();
}

size_t Message::footprint() const {
    return wire.footprint() + decoded.footprint() + head.footprint() + match_state.footprint() +
           (transformer ? transformer->footprint() : 0);
}

} // namespace weir::detect::rules
