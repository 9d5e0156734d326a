#include "proto/http/files.hh"

#include <fmt/format.h>

#include <utility>

#include "proto/http/content_range.hh"
#include "proto/mime/parameters.hh"

namespace weir::proto {
namespace {

constexpr unsigned status_ok = 200;
constexpr unsigned status_partial_content = 206;
constexpr unsigned first_error_status = 400;

std::string path_of_target(std::string_view raw) {
    const RequestTarget target = RequestTarget::parse(raw, false);
    return target.path.empty() && !target.scheme.empty() ? "/" : percent_decoded(target.path);
}

/// The ranges of an encoded body count its encoded bytes, which a file does not have.
bool has_plain_bytes(const HttpMessage &message) {
    const std::string_view content = message.header("content-encoding");
    const std::string_view transfer = message.header("transfer-encoding");
    return (content.empty() || ascii::same(content, "identity")) &&
           (transfer.empty() || ascii::same(transfer, "chunked"));
}

/// The cookies and credentials tell users apart. Only a hash of the resource outlasts the body.
void name_resource(FileInfo &info, const HttpMessage &message, const HttpMessage &request) {
    const HttpHost host = host_of(request);
    // A client's validators say nothing about what it sends.
    const std::string_view tag = message.is_request() ? "" : message.header("etag");
    const std::string_view modified = message.is_request() ? "" : message.header("last-modified");
    info.resource = std::to_string(host.port);
    for (const std::string_view text :
         {request.method(), std::string_view(host.name), request.raw_uri(),
          request.header("authorization"), request.raw_cookies(), tag})
        info.resource += fmt::format(" {}:{}", text.size(), text);
    info.version = ascii::starts_with(tag, "w/") ? "" : tag;
    info.version += modified;
}

bool is_form_type(std::string_view type) {
    return ascii::same(type, "multipart/form-data");
}

bool is_urlencoded(std::string_view type) {
    return ascii::same(type, "application/x-www-form-urlencoded");
}

/// What a request's body or a part of a form is, if it has no file name.
FileInfo::Kind kind_of_nameless(std::string_view type) {
    if (type.empty())
        return FileInfo::Kind::post_data_if_text;
    // As in `application/json`, `application/soap+xml` and `application/x-amz-json-1.1`.
    const std::string lower = lower_case(type);
    const std::string_view suffix = std::string_view(lower).substr(lower.find_last_of("/+") + 1);
    const bool is_data = is_urlencoded(type) || is_form_type(type) || lower == "text/plain" ||
                         lower.find("json") != std::string::npos ||
                         (suffix == "xml" && !ascii::starts_with(type, "image/"));
    return is_data ? FileInfo::Kind::post_data : FileInfo::Kind::file;
}

/// Receivers differ in which `Content-Disposition` they read, so a name in any of them counts.
std::optional<std::string> filename_of(const MultipartReader &part) {
    std::optional<std::string> found;
    for (const std::string_view value : part.headers("content-disposition"))
        if (auto name = disposition_filename(value); name && (!found || found->empty()))
            found = std::move(name);
    return found;
}

/// Whether a 200 response has a `Content-Range` and less than the whole file.
bool is_part_of_file(const HttpMessage &response, std::optional<uint64_t> length) {
    const std::optional<ContentRange> found = ContentRange::parse(response.header("content-range"));
    return found && found->total_size && found->range.size() != found->total_size &&
           length != found->total_size;
}

/// Whether a response whose request was lost looks like the answer to a CONNECT.
bool may_open_tunnel(const HttpMessage &response) {
    return !response.head().empty() && !response.is_http2() && response.status == status_ok &&
           response.content_type().empty() && response.header("content-length").empty() &&
           response.header("transfer-encoding").empty();
}

/// All but the range, the resource and the size.
FileInfo describe_body(const HttpMessage &message, const HttpMessage *request) {
    FileInfo info;
    info.direction = message.direction;
    info.tx_id = message.tx_id();
    info.content_type = without_parameters(message.content_type());
    info.name = disposition_filename(message.header("content-disposition")).value_or("");
    if (message.is_request() &&
        (is_urlencoded(info.content_type) || (info.name.empty() && message.method() != "PUT")))
        info.kind = kind_of_nameless(info.content_type);
    if (info.name.empty() && request)
        info.name = path_of_target(request->raw_uri());
    return info;
}

/// Returns false if the header is malformed.
bool set_range(FileInfo &info, std::string_view header) {
    const std::optional<ContentRange> found = ContentRange::parse(header);
    info.range = found ? std::optional(found->range) : std::nullopt;
    info.total_size = found ? found->total_size : std::nullopt;
    return found.has_value();
}

/// Whether the stream has ended because its sender closed it. A reset, a timeout and the end of a
/// capture raise `close` too.
bool was_closed_by_sender(const Event &event, Direction direction) {
    const Flow &flow = *event.flow;
    return event.kind == EventKind::close && !flow.blocked &&
           (!flow.tracked || flow.tcp[direction].fin_seen);
}

} // namespace

/// It lasts for one call.
class BodyFiles::PartHandler final : public MultipartReader::Handler {
  public:
    PartHandler(BodyFiles &body, const MakeCarrier &carrier, ParserContext &context)
        : _body(body), _carrier(carrier), _context(context) {}

  private:
    // What lies outside the parts is a truncated file, from its first byte that is not white space.
    void on_content(std::string_view bytes) override {
        if (!_body._is_in_part && _body._file == own_stream) {
            bytes = ascii::trim_front(bytes);
            if (bytes.empty())
                return;
            _body.open(_body._info, _carrier, _context);
        }
        if (!_body._base64)
            return _body.write(ascii::bytes_of(bytes), _carrier, _context);
        std::vector<uint8_t> decoded;
        for (const char byte : bytes)
            _body._base64->add(byte, decoded);
        _body.write({decoded.data(), decoded.size()}, _carrier, _context);
    }

    void on_boundary() override {
        _body._base64.reset();
        if (_body._file_count > most_files)
            return;
        const bool is_part = std::exchange(_body._is_in_part, false);
        _body.close_part(is_part && _body._may_be_whole && !_body._is_damaged, _carrier, _context);
    }

    void on_part_head(const MultipartReader &part) override {
        if (_body._file_count > most_files)
            return;
        _body._is_in_part = true;
        if (!_body.may_repeat_head())
            _body._info.name.clear();
        FileInfo info = _body._info;
        info.content_type = without_parameters(part.header("content-type"));
        if (_body._parts_are_ranges) {
            _body._may_be_whole = set_range(info, part.header("content-range"));
            return _body.open(info, _carrier, _context);
        }
        if (ascii::same(part.header("content-transfer-encoding"), "base64"))
            _body._base64.emplace();
        // A form also has fields, and a nameless empty part for each file input that was not used.
        const auto name = filename_of(part);
        info.name = name.value_or(info.name);
        if (!name && !part.is_head_oversized())
            info.kind = kind_of_nameless(info.content_type);
        const bool is_field = info.kind != FileInfo::Kind::file;
        if (!is_field && !(name && name->empty()))
            _body.open(info, _carrier, _context);
        else if (!is_field || _body._field_count < most_files)
            _body._unnamed_part = std::move(info);
    }

    BodyFiles &_body;
    const MakeCarrier &_carrier;
    ParserContext &_context;
};

BodyFiles::BodyFiles(const HttpMessage &message, const HttpMessage *request,
                     const MakeCarrier &carrier, ParserContext &context)
    : _info(describe_body(message, request)), _is_compressed(!has_plain_bytes(message)),
      _may_be_whole(!message.stray) {
    // A form is split whatever `Content-Range` says.
    const bool is_form = message.is_request() && is_form_type(_info.content_type);
    const bool is_partial = message.is_request()
                                ? !is_form && !message.header("content-range").empty()
                                : message.status == status_partial_content;
    const auto length = number_in<uint64_t>(message.header("content-length"));
    if (message.status == status_ok &&
        (is_part_of_file(message, length) || (!request && may_open_tunnel(message))))
        _may_be_whole = false;
    const bool is_download = !message.is_request() && (is_partial || message.status == status_ok) &&
                             request && request->method() == "GET" && !message.is_pairing_uncertain;
    const bool is_upload = message.is_request() && is_partial;
    if ((is_upload || is_download) && request && _may_be_whole && !_is_compressed)
        name_resource(_info, message, *request);
    if (is_partial)
        _may_be_whole &= set_range(_info, message.header("content-range"));
    else
        _info.total_size = length;
    if (_info.range && length && *length != _info.range->size())
        _info.resource.clear();
    // All of an encoded file is not a range of the decoded one, whose size is another.
    if (_info.range && _info.range->size() == _info.total_size && _is_compressed)
        _info.range.reset();

    _parts_are_ranges =
        is_partial && !_info.range && ascii::same(_info.content_type, "multipart/byteranges");
    if (is_form)
        _info.kind = FileInfo::Kind::file;
    const std::string boundary =
        _parts_are_ranges || is_form
            ? header_parameter(message.content_type(), "boundary").value_or("")
            : "";
    if (!boundary.empty() && boundary.size() <= MultipartReader::longest_boundary) {
        _parts.emplace(boundary);
        _head_size =
            message.head().size() + (request && !message.is_request() ? request->head().size() : 0);
        _info.name = _info.name.substr(0, longest_repeated_text);
        if (_head_size > longest_repeated_text)
            _info.resource = _info.version = std::string();
    } else {
        _may_be_whole &= !is_form; // its fields must not be stored
        open(std::exchange(_info, {}), carrier, context);
    }
}

void BodyFiles::note_response(const HttpMessage &response, const HttpMessage *request,
                              ParserContext &context) {
    if (response.status < first_error_status || !request)
        return;
    FileInfo info = describe_body(*request, request);
    if (!set_range(info, request->header("content-range")))
        return;
    name_resource(info, *request, *request);
    info.is_refused = true;
    context.discard_file(context.open_file(info));
}

void BodyFiles::add(const BodyPiece &piece, const MakeCarrier &carrier, ParserContext &context) {
    if (piece.is_trailing)
        return;
    PartHandler handler(*this, carrier, context);
    _is_damaged |= piece.is_damaged;
    const Chunk &chunk = piece.chunk;
    skip(chunk.gap_after(_body_size), carrier, context);
    _body_size = chunk.offset + chunk.bytes.size;
    if (_parts)
        _parts->read(chunk.bytes.text(), handler);
    else
        write(chunk.bytes, carrier, context);
}

void BodyFiles::end(const MessageEnd &end, const MakeCarrier &carrier, ParserContext &context) {
    PartHandler handler(*this, carrier, context);
    skip(end.body_end.gap, carrier, context);
    if (_parts)
        _parts->finish(handler);
    close_waiting(0, end.is_body_intact, &carrier, context);
    FileEnd last;
    last.is_complete = _may_be_whole && !_parts && end.complete && end.is_body_intact &&
                       (!end.lasts_until_close ||
                        was_closed_by_sender(context.event(), context.event().direction));
    last.has_loss = end.ends_in_gap;
    HttpDetail &detail = carrier().copy(context.arena());
    detail.body_size = detail.response ? end.body_size : 0;
    last.carrier = &detail;
    close(last, context);
}

void BodyFiles::abandon(ParserContext &context) {
    close_waiting(0, false, nullptr, context);
    close({}, context);
}

void BodyFiles::discard(ParserContext &context) {
    for (const WaitingPart &part : std::exchange(_waiting, {}))
        context.discard_file(part.file);
    if (_file != own_stream)
        context.discard_file(std::exchange(_file, own_stream));
}

void BodyFiles::list_open_files(std::vector<StreamId> &files) const {
    for (const WaitingPart &part : _waiting)
        files.push_back(part.file);
    if (_file != own_stream)
        files.push_back(_file);
}

void BodyFiles::open(FileInfo info, const MakeCarrier &carrier, ParserContext &context) {
    _is_field = _parts && info.kind != FileInfo::Kind::file;
    const bool is_too_many = ++(_is_field ? _field_count : _file_count) > most_files;
    if (is_too_many) {
        _base64.reset();
        ++context.budget().counters.oversized;
        context.report(Anomaly::message_limit);
    }
    if (is_too_many)
        info = _info;
    info.carrier = &carrier();
    _file = context.open_file(info);
    _file_size = _gap = 0;
}

void BodyFiles::write(Bytes bytes, const MakeCarrier &carrier, ParserContext &context) {
    if (_unnamed_part)
        open(*std::exchange(_unnamed_part, std::nullopt), carrier, context);
    if (_file == own_stream)
        return;
    context.file_data(_file, {bytes, _file_size, std::exchange(_gap, 0)});
    _file_size += bytes.size;
}

// The lost bytes may have held the start of a part, so all up to the next boundary is a file.
void BodyFiles::skip(uint64_t gap, const MakeCarrier &carrier, ParserContext &context) {
    if (gap == 0)
        return;
    PartHandler handler(*this, carrier, context);
    if (_parts)
        _parts->flush(handler);
    if (_is_field)
        close({}, context);
    _unnamed_part.reset();
    _base64.reset();
    if (_file == own_stream)
        open(_info, carrier, context);
    _file_size += gap;
    _gap += gap;
}

// The checksum of a compressed body comes after its parts, so they wait for it.
void BodyFiles::close_part(bool is_complete, const MakeCarrier &carrier, ParserContext &context) {
    const bool has_carrier = _file != own_stream && may_repeat_head();
    if (_is_compressed && is_complete && _file != own_stream && _gap == 0) {
        _waiting.push_back({std::exchange(_file, own_stream), has_carrier});
        close_waiting(most_waiting_parts, true, &carrier, context);
    }
    FileEnd end;
    end.is_complete = is_complete;
    end.carrier = has_carrier ? &carrier() : nullptr;
    close(end, context);
}

/// Closes all but the latest `kept` parts. `carrier` may be null.
void BodyFiles::close_waiting(size_t kept, bool is_intact, const MakeCarrier *carrier,
                              ParserContext &context) {
    while (_waiting.size() > kept) {
        FileEnd end;
        end.is_complete = is_intact;
        end.carrier = carrier && _waiting.front().has_carrier ? &(*carrier)() : nullptr;
        context.close_file(_waiting.front().file, end);
        _waiting.erase(_waiting.begin());
    }
}

void BodyFiles::close(FileEnd end, ParserContext &context) {
    _unnamed_part.reset();
    _is_field = false;
    end.gap = _gap;
    if (_file != own_stream)
        context.close_file(std::exchange(_file, own_stream), end);
}

} // namespace weir::proto
