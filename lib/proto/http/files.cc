#include "proto/http/files.hh"

#include <fmt/format.h>

#include <utility>

#include "proto/http/content_range.hh"
#include "proto/mime/parameters.hh"

namespace weir::proto {
namespace {

constexpr unsigned status_ok = 200;
constexpr unsigned status_partial_content = 206;

std::string path_of_target(std::string_view target) {
    target = target.substr(0, target.find_first_of("?#"));
    if (const size_t scheme_end = target.find("://");
        scheme_end != std::string_view::npos && target.find('/') == scheme_end + 1) {
        const size_t slash = target.find('/', scheme_end + 3);
        target = slash == std::string_view::npos ? "/" : target.substr(slash);
    }
    return percent_decoded(target);
}

/// The ranges of an encoded body count its encoded bytes, which a file does not have.
bool has_plain_bytes(const HttpMessage &message) {
    const std::string_view content = message.header("content-encoding");
    const std::string_view transfer = message.header("transfer-encoding");
    return (content.empty() || ascii::same(content, "identity")) &&
           (transfer.empty() || ascii::same(transfer, "chunked"));
}

void name_resource(FileInfo &info, const HttpMessage &message, const HttpMessage &request) {
    const HttpHost host = host_of(request);
    info.resource = fmt::format("{}\n{}\n{}", host.name, host.port, request.raw_uri());
    info.version = message.header("etag");
    if (const std::string_view modified = message.header("last-modified"); !modified.empty())
        info.version.append("\n").append(modified);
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
    // A body in which no boundary ever comes is a file itself.
    void on_content(std::string_view bytes) override {
        if (_body._is_before_parts && _body._file == own_stream)
            _body.open(_body._info, _context);
        _body.write(ascii::bytes_of(bytes), _context);
    }

    void on_boundary() override {
        if (_body._file_count > most_files)
            return;
        if (std::exchange(_body._is_before_parts, false))
            _body.discard(_context);
        FileEnd end;
        end.is_complete = _body._may_be_whole && !_body._is_damaged;
        if (_body._file != own_stream && !_body._has_long_head)
            end.carrier = &_carrier();
        _body.close(end, _context);
    }

    void on_part_head(const MultipartReader &part) override {
        if (_body._file_count > most_files)
            return;
        FileInfo info = _body._info;
        info.content_type = without_parameters(part.header("content-type"));
        if (_body._parts_are_ranges) {
            _body._may_be_whole = set_range(info, part.header("content-range"));
            return _body.open(info, _context);
        }
        // A form also has fields, and a nameless empty part for each file input that was not used.
        const auto name = disposition_filename(part.header("content-disposition"));
        const bool is_text =
            info.content_type.empty() || ascii::same(info.content_type, "text/plain");
        info.name = name.value_or(info.name);
        if (name && name->empty())
            _body._unnamed_part = std::move(info);
        else if (name || !is_text || part.is_head_oversized())
            _body.open(info, _context);
    }

    BodyFiles &_body;
    const MakeCarrier &_carrier;
    ParserContext &_context;
};

BodyFiles::BodyFiles(const HttpMessage &message, const HttpMessage *request, ParserContext &context)
    : _may_be_whole(!message.stray) {
    _info.direction = message.direction;
    _info.tx_id = message.transaction;
    _info.content_type = without_parameters(message.content_type());
    _info.name = disposition_filename(message.header("content-disposition")).value_or("");
    if (_info.name.empty() && request)
        _info.name = path_of_target(request->raw_uri());

    const bool is_partial = message.is_request() ? !message.header("content-range").empty()
                                                 : message.status == status_partial_content;
    const bool is_download = message.status == status_ok && request && request->method() == "GET";
    if ((is_partial || is_download) && request && !message.stray && has_plain_bytes(message))
        name_resource(_info, message, *request);
    const auto length = number_in<uint64_t>(message.header("content-length"));
    if (is_partial)
        _may_be_whole &= set_range(_info, message.header("content-range"));
    else
        _info.total_size = length;
    if (_info.range && length && *length != _info.range->size())
        _info.resource.clear();
    // All of an encoded file is not a range of the decoded one, whose size is another.
    if (_info.range && _info.range->size() == _info.total_size && !has_plain_bytes(message))
        _info.range.reset();

    _parts_are_ranges =
        is_partial && !_info.range && ascii::same(_info.content_type, "multipart/byteranges");
    const bool is_form = message.is_request() && !is_partial &&
                         ascii::same(_info.content_type, "multipart/form-data");
    const std::string boundary =
        _parts_are_ranges || is_form
            ? header_parameter(message.content_type(), "boundary").value_or("")
            : "";
    if (!boundary.empty() && boundary.size() <= MultipartReader::longest_boundary) {
        _parts.emplace(boundary);
        _has_long_head = message.head().size() > longest_repeated_text ||
                         (request && request->head().size() > longest_repeated_text);
        _info.name = _info.name.substr(0, longest_repeated_text);
        if (_has_long_head)
            _info.resource = _info.version = std::string();
    } else {
        open(_info, context);
        _info = {};
    }
}

void BodyFiles::add(const BodyPiece &piece, const MakeCarrier &carrier, ParserContext &context) {
    if (piece.is_trailing)
        return;
    PartHandler handler(*this, carrier, context);
    _is_damaged |= piece.is_damaged;
    const Chunk &chunk = piece.chunk;
    skip(chunk.offset - std::min(chunk.offset, _body_size), handler, context);
    _body_size = chunk.offset + chunk.bytes.size;
    if (_parts)
        _parts->read(chunk.bytes.text(), handler);
    else
        write(chunk.bytes, context);
}

void BodyFiles::end(const MessageEnd &end, const MakeCarrier &carrier, ParserContext &context) {
    PartHandler handler(*this, carrier, context);
    skip(end.body_end.gap, handler, context);
    if (_parts)
        _parts->flush(handler);
    FileEnd last;
    last.is_complete = _may_be_whole && _is_before_parts && end.complete && end.is_body_intact &&
                       (!end.lasts_until_close ||
                        was_closed_by_sender(context.event(), context.event().direction));
    last.has_loss = end.ends_in_gap;
    HttpDetail &detail = context.arena().make<HttpDetail>(carrier());
    detail.body_size = detail.response ? end.body_size : 0;
    last.carrier = &detail;
    close(last, context);
}

void BodyFiles::abandon(ParserContext &context) {
    close({}, context);
}

void BodyFiles::discard(ParserContext &context) {
    if (_file != own_stream)
        context.discard_file(std::exchange(_file, own_stream));
}

void BodyFiles::open(const FileInfo &info, ParserContext &context) {
    const bool is_too_many = ++_file_count > most_files;
    if (is_too_many) {
        ++context.budget().counters.oversized;
        context.report(Anomaly::message_limit);
    }
    _file = context.open_file(is_too_many ? _info : info);
    _file_size = _gap = 0;
}

void BodyFiles::write(Bytes bytes, ParserContext &context) {
    if (_unnamed_part)
        open(*std::exchange(_unnamed_part, std::nullopt), context);
    if (_file == own_stream)
        return;
    context.file_data(_file, {bytes, _file_size, std::exchange(_gap, 0)});
    _file_size += bytes.size;
}

// The lost bytes may have held the start of a part, so all up to the next boundary is a file.
void BodyFiles::skip(uint64_t gap, PartHandler &handler, ParserContext &context) {
    if (gap == 0)
        return;
    if (_parts)
        _parts->flush(handler);
    _is_before_parts &= !_parts;
    _unnamed_part.reset();
    if (_file == own_stream)
        open(_info, context);
    _file_size += gap;
    _gap += gap;
}

void BodyFiles::close(FileEnd end, ParserContext &context) {
    _unnamed_part.reset();
    end.gap = _gap;
    if (_file != own_stream)
        context.close_file(std::exchange(_file, own_stream), end);
}

} // namespace weir::proto
