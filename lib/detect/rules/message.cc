#include "detect/rules/message.hh"

#include <algorithm>

#include "base/ascii.hh"
#include "detect/rules/payload_options.hh"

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

/// Copies the parts of a head. Most parts are slices of the head's text, which is copied once. The
/// others are appended after that text.
class PartCopier final : public FieldValue {
  public:
    struct Place {
        size_t begin, size;
    };

    PartCopier(std::string_view head, std::vector<uint8_t> &copy)
        : _head(ascii::bytes_of(head)), _copy(copy) {
        _copy.assign(_head.begin(), _head.end());
    }

    void text(std::string_view value) override {
        const Bytes part = ascii::bytes_of(value);
        if (part.empty())
            return;
        const bool is_within = _head.holds(part);
        *place = {is_within ? static_cast<size_t>(part.data - _head.data) : _copy.size(),
                  part.size};
        if (!is_within)
            _copy.insert(_copy.end(), part.begin(), part.end());
    }
    void number(uint64_t) override {}
    void flag(bool) override {}

    Place *place = nullptr; ///< where to note the next part's place in the copy

  private:
    Bytes _head;
    std::vector<uint8_t> &_copy;
};

} // namespace

HeadFields::HeadFields(const Schema &http) {
    for (size_t part = first_part; part < buffer_count; ++part)
        by_buffer[part] = http.find_buffer(keyword_of(static_cast<Buffer>(part)), Dialect::snort2);
}

HeadFields HeadFields::of_request_line() const {
    HeadFields fields = *this;
    for (size_t part = first_part; part < buffer_count; ++part)
        if (!is_in_request_line(static_cast<Buffer>(part)))
            fields.by_buffer[part] = nullptr;
    return fields;
}

void Head::assign(const MessageHead &message, const HeadFields &fields) {
    PartCopier copier(message.text, _copy);
    std::array<PartCopier::Place, buffer_count> places;
    for (size_t part = first_part; part < buffer_count; ++part) {
        copier.place = &(places[part] = {});
        if (const FieldSpec *field = fields.by_buffer[part])
            field->get(message.fields, copier);
    }
    for (size_t part = first_part; part < buffer_count; ++part)
        _parts[part] = {_copy.data() + places[part].begin, places[part].size};
    _begin = message.begin;
    _end = message.end();
    _present = true;
    _is_request = message.is_request;
}

void Head::show(Views &views) const {
    static constexpr View empty_part{{}, 0, 0, Edge::closed, Source::head};
    for (size_t part = first_part; part < buffer_count; ++part) {
        views.buffers[part] = empty_part;
        views.buffers[part].bytes = _parts[part];
    }
    views.head_end = _end;
}

void Message::show(Views &views, uint64_t start, const ReadLimit &read_limit,
                   bool http_possible) const {
    View raw = wire.view(start, read_limit.wire);
    raw.bytes = raw.bytes.first(read_limit.end - std::min(read_limit.end, raw.at));
    static constexpr View absent{{}, 0, 0, Edge::closed};
    const View awaited{{}, 0, 0, read_limit.wire};
    const View content = body == Body::on_wire   ? wire.view(body_origin, read_limit.wire)
                         : body == Body::decoded ? decoded.view(body_origin, read_limit.body)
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
    const bool head_may_come = http_possible && read_limit.wire == Edge::open &&
                               !read_limit.about_to_slide && match_state.group->reads_files;
    views[Buffer::file] = body == Body::decoded ? content : head_may_come ? before_head(raw) : raw;
}

size_t Message::footprint() const {
    return wire.footprint() + decoded.footprint() + head.footprint() + match_state.footprint();
}

} // namespace weir::detect::rules
