#include "proto/sip/message.hh"

#include "base/ascii.hh"
#include "base/text_file.hh"
#include "proto/probing.hh"

namespace weir::proto {
namespace {

constexpr std::string_view sip_prefix = "SIP/";

bool is_sip_version(std::string_view word) {
    return word.size() > sip_prefix.size() && ascii::starts_with(word, sip_prefix) &&
           ascii::is_digit(word[sip_prefix.size()]);
}

bool is_sip_token_byte(char byte) {
    return ascii::is_lower(ascii::to_lower(byte)) || ascii::is_digit(byte) ||
           std::string_view("-.!%*_+`'~").find(byte) != std::string_view::npos;
}

} // namespace

std::optional<SipMessage> SipMessage::parse(std::string_view text) {
    if (text.find('\n') == std::string_view::npos)
        return std::nullopt;
    SipMessage message;
    std::string_view line = message.start_line = ascii::trim(ascii::take_until(text, '\n'));
    const std::string_view first = ascii::take_word(line);
    if (is_sip_version(first)) {
        message.version = first;
        message.code = ascii::take_word(line);
        message.reason = line;
        if (!number_in<uint32_t>(message.code))
            return std::nullopt;
    } else {
        message.method = first;
        message.version = ascii::take_last_word(line);
        message.uri = line;
        if (line.empty() || !is_sip_version(message.version) ||
            !std::all_of(first.begin(), first.end(), is_sip_token_byte))
            return std::nullopt;
    }
    message.headers = text;
    while (!text.empty()) {
        const size_t size = message.headers.size() - text.size();
        if (line = ascii::take_until(text, '\n'); line.empty() || line == "\r") {
            message.headers = message.headers.substr(0, size);
            break;
        }
    }
    message.body = text;
    return message;
}

bool SipMessage::may_begin(std::string_view text) {
    constexpr size_t longest_method = 32;
    if (may_start_with_any(text, {sip_prefix}))
        return true;
    const std::string_view start = text.substr(0, longest_method);
    const size_t size =
        std::find_if_not(start.begin(), start.end(), is_sip_token_byte) - start.begin();
    text.remove_prefix(size);
    return size != 0 && may_start_with_any(text, {" sip:", " sips:", " tel:", " urn:"});
}

std::optional<uint64_t> SipMessage::content_length() const {
    for (std::string_view rest = headers; !rest.empty();) {
        std::string_view value = ascii::take_until(rest, '\n');
        const std::string_view name = ascii::take_until(value, ':');
        const bool is_folded = !name.empty() && ascii::is_space(name.front());
        if (!is_folded && (ascii::same(ascii::trim(name), "content-length") ||
                           ascii::same(ascii::trim(name), "l")))
            return number_in<uint64_t>(ascii::trim(value));
    }
    return 0;
}

} // namespace weir::proto
