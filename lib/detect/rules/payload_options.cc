#include "detect/rules/payload_options.hh"

#include <utility>

#include "detect/rules/chains.hh"
#include "detect/rules/fast_pattern.hh"
#include "detect/rules/field_options.hh"
#include "detect/rules/regex.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

constexpr std::pair<std::string_view, Buffer> content_buffers[] = {
    {"rawbytes", Buffer::raw},
    {"http_uri", Buffer::uri},
    {"http_raw_uri", Buffer::raw_uri},
    {"http_header", Buffer::header},
    {"http_raw_header", Buffer::raw_header},
    {"http_cookie", Buffer::cookie},
    {"http_raw_cookie", Buffer::raw_cookie},
    {"http_method", Buffer::method},
    {"http_client_body", Buffer::client_body},
    {"http_stat_code", Buffer::status_code},
    {"http_stat_msg", Buffer::status_message}};
/// The flags of `pcre` for the same buffers, in the same order.
constexpr std::string_view buffer_flags = "BUIHDCKMPSY";

constexpr std::pair<std::string_view, Buffer> sticky_buffers[] = {
    {"pkt_data", Buffer::raw}, {"file_data", Buffer::file}, {"base64_data", Buffer::base64}};

void name_buffer(Step &step, Buffer buffer) {
    if (is_http(step.buffer) && step.buffer != buffer)
        reject("a pattern cannot be sought in two buffers");
    step.buffer = buffer;
}

} // namespace

std::string_view keyword_of(Buffer buffer) {
    for (const auto &[keyword, selected] : content_buffers)
        if (selected == buffer)
            return keyword;
    return {};
}

bool PayloadOptions::read(std::string_view name, std::string_view value) {
    using Reader = void (PayloadOptions::*)(std::string_view);
    static constexpr std::pair<std::string_view, Reader> readers[] = {
        {"content", &PayloadOptions::content},
        {"uricontent", &PayloadOptions::uricontent},
        {"nocase", &PayloadOptions::nocase},
        {"fast_pattern", &PayloadOptions::fast_pattern},
        {"pcre", &PayloadOptions::pcre},
        {"isdataat", &PayloadOptions::isdataat},
        {"dsize", &PayloadOptions::dsize},
        {"urilen", &PayloadOptions::urilen},
        {"base64_decode", &PayloadOptions::base64_decode},
        {"byte_test", &PayloadOptions::byte_test},
        {"byte_jump", &PayloadOptions::byte_jump},
        {"byte_extract", &PayloadOptions::byte_extract},
        {"byte_math", &PayloadOptions::byte_math},
        {"rpc", &PayloadOptions::rpc}};

    if (const Reader *reader = look_up(readers, name)) {
        (this->**reader)(value);
    } else if (name == "offset" || name == "depth" || name == "distance" || name == "within") {
        position(name, value);
    } else if (const Buffer *buffer = look_up(content_buffers, name)) {
        if (!value.empty())
            reject("takes no value");
        name_buffer(last_content(), *buffer);
    } else if (const Buffer *sticky = look_up(sticky_buffers, name)) {
        if (!value.empty() && value != "mime")
            reject("takes no value");
        _buffer = *sticky;
        add(Rewind{});
    } else {
        return false;
    }
    return true;
}

void PayloadOptions::finish() {
    const std::vector<Step> &steps = _rule.steps;
    bool decoded = false;
    for (const Step &step : steps) {
        if (step.buffer == Buffer::base64 && !decoded)
            reject("base64_data needs a base64_decode before it");
        // A second `base64_decode` would overwrite the bytes that an earlier step is still
        // searching.
        if (std::holds_alternative<Base64Decode>(step.test) && std::exchange(decoded, true))
            reject("it has more than one base64_decode");
        if (step.negated || std::holds_alternative<Length>(step.test))
            _rule.monotone = false;
        if (const Content *content = step.content(); content && content->span)
            if (!content->span->variable &&
                content->span->constant < static_cast<int64_t>(content->bytes.size()))
                reject("a content is longer than its depth or within");
    }
    _rule.fast = choose_fast_pattern(steps, _rule.fast);
    link_steps(_rule);
}

Step &PayloadOptions::add(decltype(Step::test) test, bool relative) {
    if (_rule.steps.size() == max_steps)
        reject("the rule has more than {} payload options", max_steps);
    return _rule.steps.emplace_back(Step{std::move(test), _buffer, relative});
}

Step &PayloadOptions::last_content() {
    const auto found = std::find_if(_rule.steps.rbegin(), _rule.steps.rend(),
                                    [](const Step &step) { return step.content(); });
    if (found == _rule.steps.rend())
        reject("needs a content before it");
    return *found;
}

Operand PayloadOptions::operand(std::string_view text, int64_t low, int64_t high,
                                bool like_c) const {
    const auto found = std::find(_variables.begin(), _variables.end(), text);
    if (found != _variables.end())
        return {0, found - _variables.begin()};
    return {like_c ? integer(text, low, high) : decimal(text, low, high), {}};
}

uint8_t PayloadOptions::declare(std::string_view name) {
    if (name.empty() || !std::isalpha(static_cast<unsigned char>(name[0])))
        reject("{} is not a name for a variable", quote(name));
    const auto found = std::find(_variables.begin(), _variables.end(), name);
    if (found != _variables.end())
        return found - _variables.begin();
    if (_variables.size() == max_variables)
        reject("the rule has more than {} variables", max_variables);
    _variables.emplace_back(name);
    return _variables.size() - 1;
}

void PayloadOptions::content(std::string_view value) {
    const bool negated = take_negation(value);
    Content content;
    content.bytes = content_bytes(value);
    add(std::move(content)).negated = negated;
    _anchored = false;
}

void PayloadOptions::uricontent(std::string_view value) {
    content(value);
    last_content().buffer = Buffer::uri;
}

void PayloadOptions::nocase(std::string_view value) {
    if (!value.empty())
        reject("takes no value");
    auto &content = std::get<Content>(last_content().test);
    content.nocase = true;
    content.bytes = lower_case(content.bytes);
}

void PayloadOptions::fast_pattern(std::string_view value) {
    Step &step = last_content();
    auto &content = std::get<Content>(step.test);
    FastPattern fast{static_cast<size_t>(&step - _rule.steps.data()), 0, content.bytes.size()};
    if (value == "only") {
        if (step.negated || step.relative || _anchored)
            reject("'only' is for a content that is neither negated nor placed");
        content.only = true;
        nocase({});
    } else if (!value.empty()) {
        const auto [offset, size] = cut(value, ',');
        const auto whole = static_cast<int64_t>(fast.size);
        fast.offset = decimal(offset, 0, whole - 1);
        fast.size = decimal(size, 1, whole - static_cast<int64_t>(fast.offset));
    }
    _rule.fast = fast;
}

void PayloadOptions::position(std::string_view name, std::string_view value) {
    Step &step = last_content();
    auto &content = std::get<Content>(step.test);
    const bool relative = name == "distance" || name == "within";
    if (content.only)
        reject("cannot place a content with fast_pattern:only");
    if (relative ? _anchored : step.relative)
        reject("a content has either offset and depth, or distance and within");
    (relative ? step.relative : _anchored) = true;
    if (name == "offset" || name == "distance")
        content.start = operand(value, -max_offset, max_offset);
    else
        content.span = operand(value, 1, max_offset);
}

void PayloadOptions::pcre(std::string_view value) {
    const bool negated = take_negation(value);
    std::string_view text = trimmed(unquoted(value));
    const bool own_delimiter = skip_prefix(text, "m");
    const size_t end = text.empty() ? 0 : text.rfind(text[0]);
    if (end == 0 || (!own_delimiter && text[0] != '/'))
        reject("{} is not /regex/flags", quote(value));

    const std::string_view flags = text.substr(end + 1);
    _rule.has_regex = true;
    Step &step = add(Pcre{std::make_shared<Regex>(text.substr(1, end - 1), flags)});
    step.negated = negated;
    for (const char flag : flags) {
        if (const size_t at = buffer_flags.find(flag); at != std::string_view::npos)
            name_buffer(step, content_buffers[at].second);
        else if (std::string_view("ismxAEGRO").find(flag) == std::string_view::npos)
            reject("{} is not a flag", quote({&flag, 1}));
    }
    step.relative = flags.find('R') != std::string_view::npos;
}

void PayloadOptions::isdataat(std::string_view value) {
    const bool negated = take_negation(value);
    const auto [offset, flags] = cut(value, ',');
    Step &step = add(IsDataAt{operand(offset, 0, max_offset)});
    step.negated = negated;
    for (const std::string_view flag : split(flags, ',')) {
        if (flag == "relative")
            step.relative = true;
        else if (flag == "rawbytes")
            step.buffer = Buffer::raw;
        else
            reject("{} is neither 'relative' nor 'rawbytes'", quote(flag));
    }
}

void PayloadOptions::dsize(std::string_view value) {
    add(Length{parse_interval(value, max_offset, true)}).buffer = Buffer::raw;
}

void PayloadOptions::urilen(std::string_view value) {
    const auto [size, form] = cut(value, ',');
    if (!form.empty() && form != "raw" && form != "norm")
        reject("{} is neither 'raw' nor 'norm'", quote(form));
    add(Length{parse_interval(size, max_offset, true)}).buffer =
        form == "norm" ? Buffer::uri : Buffer::raw_uri;
}

void PayloadOptions::base64_decode(std::string_view value) {
    Base64Decode decode;
    bool relative = false;
    for (std::string_view part : split(value, ',')) {
        const std::string_view name = take_word(part);
        if (name == "bytes")
            decode.size = decimal(part, 1, INT32_MAX);
        else if (name == "offset")
            decode.offset = decimal(part, 0, INT32_MAX);
        else if (name == "relative")
            relative = true;
        else
            reject("{} is not supported", quote(name));
    }
    Step &step = add(decode, relative);
    if (!relative)
        step.buffer = Buffer::raw;
    if (step.buffer == Buffer::base64)
        reject("cannot decode base64_data again");
}

} // namespace weir::detect::rules
