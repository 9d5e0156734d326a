// Decodes the attachments of mail for the rules. It has no events, and never claims a stream.
#include "proto/message_listener.hh"
#include "proto/mime/attachment_reader.hh"

namespace weir::proto {
namespace {

class MimeParser final : public Parser {
  public:
    void data(Direction direction, const Chunk &chunk, ParserContext &context) override {
        // A mail is sent in one turn, so a part that has not ended by then never will.
        if (std::exchange(_speaker, direction) != direction || chunk.gap != 0)
            _reader = {};
        MessageListener *listener = context.listener();
        if (!listener || !listener->wants_parts())
            return;
        std::vector<uint8_t> decoded;
        uint64_t offset = chunk.offset;
        for (Bytes rest = chunk.bytes; !rest.empty();) {
            const size_t line_size = std::min(rest.text().find('\n'), rest.size - 1) + 1;
            const bool was_in_part = _reader.in_part();
            decoded.clear();
            const size_t used = _reader.read(rest.first(line_size), decoded);
            rest = rest.after(used);
            offset += used;
            if (was_in_part || _reader.in_part())
                listener->on_part(
                    {{decoded.data(), decoded.size()}, offset, !was_in_part, !_reader.in_part()});
        }
    }

  private:
    AttachmentReader _reader;
    Direction _speaker = to_server;
};

/// These are the server ports on which Snort's stock configuration decodes mail.
Probe probe_mime(const Opening &opening) {
    constexpr uint16_t ports[] = {25, 110, 143, 465, 587, 691};
    const uint16_t port = opening.flow.destination_port(to_server);
    return std::count(std::begin(ports), std::end(ports), port) != 0 ? Probe::yes : Probe::no;
}

} // namespace

const Protocol &mime_protocol() {
    static const Protocol mime{
        {"mime", "The encoded parts of mail.", {}, {}}, probe_mime, parser_type<MimeParser>()};
    return mime;
}

} // namespace weir::proto
