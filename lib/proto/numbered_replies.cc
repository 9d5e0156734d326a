#include "proto/numbered_replies.hh"

#include "base/ascii.hh"
#include "proto/probing.hh"

namespace weir::proto {
namespace {

constexpr size_t reply_code_size = 3;

bool may_be_reply(std::string_view text) {
    const std::string_view code = ascii::take(text, reply_code_size);
    return std::all_of(code.begin(), code.end(), ascii::is_digit) && code[0] >= '1' &&
           code[0] <= '6' && (text.empty() || text[0] == '-' || ascii::is_space(text[0]));
}

} // namespace

std::optional<ReplyLine> ReplyLine::parse(std::string_view line) {
    if (line.size() < reply_code_size || !may_be_reply(line))
        return std::nullopt;
    unsigned code = 0;
    for (const char digit : ascii::take(line, reply_code_size))
        code = code * 10 + (digit - '0');
    const bool is_last = ascii::take(line, 1) != "-";
    return ReplyLine{code, is_last, line};
}

bool ReplyLine::greets_as(std::string_view protocol, std::string_view other) const {
    std::string_view rest = text;
    if (ascii::take_word(rest).find('.') == std::string_view::npos)
        rest = text;
    return code == 220 && ascii::contains(rest, protocol) && !ascii::contains(rest, other);
}

Probe probe_numbered_replies(const Opening &opening,
                             std::initializer_list<std::string_view> commands) {
    const std::string_view text = opening.bytes.text();
    const bool is_start = opening.kind == Opening::start;
    bool fits = false;
    if (opening.direction == to_client)
        fits = may_be_reply(text) &&
               (!is_start || may_start_with_any(text, {"220", "120", "421", "530", "554"}));
    else // A server that has spoken first without starting the parser is of another protocol.
        fits = (!is_start || opening.number == 0) && may_start_with_any(text, commands);
    if (fits)
        return Probe::yes;
    return is_start ? Probe::no : Probe::more;
}

void hand_over_to_tls(Direction direction, uint64_t offset, ParserContext &context) {
    context.upgrade(direction, offset);
    context.upgrade(opposite(direction), context.offset(opposite(direction)));
    context.finish();
}

} // namespace weir::proto
