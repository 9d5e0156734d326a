// The keywords that search a buffer, or test its size.
#include "detect/rules/keywords/buffer_keywords.hh"
#include "detect/rules/keywords/range.hh"
#include "detect/rules/regex.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

void read_nocase(RuleDraft &draft, const Option &) {
    auto &content = std::get<Content>(draft.last_content().test);
    content.nocase = true;
    content.bytes = lower_case(content.bytes);
}

void read_fast_pattern(RuleDraft &draft, const Option &option) {
    Step &step = draft.last_content();
    auto &content = std::get<Content>(step.test);
    FastPattern fast{draft.place_of(step), 0, content.bytes.size()};
    if (option.value == "only") {
        if (step.negated || step.relative || draft.is_anchored)
            reject("'only' is for a content that is neither negated nor placed");
        content.only = !draft.is_suricata();
        if (content.only)
            read_nocase(draft, {});
    } else if (!option.value.empty()) {
        const auto [offset, size] = cut(option.value, ',');
        const auto whole = static_cast<int64_t>(fast.size);
        fast.offset = decimal(offset, 0, whole - 1);
        fast.size = decimal(size, 1, whole - static_cast<int64_t>(fast.offset));
    }
    draft.rule.fast = fast;
}

void read_position(RuleDraft &draft, const Option &option) {
    Step &step = draft.last_content();
    auto &content = std::get<Content>(step.test);
    const bool relative = option.name == "distance" || option.name == "within";
    if (content.only)
        reject("cannot place a content with fast_pattern:only");
    if (relative ? draft.is_anchored : step.relative)
        reject("a content has either offset and depth, or distance and within");
    (relative ? step.relative : draft.is_anchored) = true;
    if (option.name == "offset" || option.name == "distance")
        content.start = draft.operand(option.value, -draft.max_offset(), draft.max_offset());
    else
        content.span = draft.operand(option.value, 1, draft.max_offset());
}

void read_startswith(RuleDraft &draft, const Option &) {
    const Content &content = *draft.last_content().content();
    if (content.span || content.start.constant != 0)
        reject("the content has a place already");
    read_position(draft, {"depth", std::to_string(content.bytes.size())});
}

void read_endswith(RuleDraft &draft, const Option &) {
    const size_t place = draft.place_of(draft.last_content());
    if (draft.endings.empty() || draft.endings.back() != place)
        draft.endings.push_back(place);
}

/// Snort 3 writes a content's modifiers after it, with commas between them.
void read_comma_modifiers(RuleDraft &draft, std::string_view text) {
    for (std::string_view value : split(text, ',')) {
        const std::string name = lower_case(take_word(value));
        if (name == "nocase")
            read_nocase(draft, {});
        else if (name == "offset" || name == "depth" || name == "distance" || name == "within")
            read_position(draft, {name, value});
        else if (name == "fast_pattern")
            read_fast_pattern(draft, {});
        // Which part of a content is scanned for makes no difference to the result.
        else if (name != "fast_pattern_offset" && name != "fast_pattern_length" && !name.empty())
            reject("{} is not supported", quote(name));
    }
}

/// Cuts off what follows a quoted string in Snort 3.
std::string_view take_comma_modifiers(const RuleDraft &draft, std::string_view &value) {
    const size_t end = value.rfind('"') + 1;
    if (end == 0 || trimmed(value.substr(end)).substr(0, 1) != ",")
        return {};
    if (draft.dialect != Dialect::snort3)
        reject("modifiers after a comma are Snort 3's, and the rules are read as {}'s; DIALECT "
               "changes that",
               title_of(draft.dialect));
    const std::string_view modifiers = value.substr(end);
    value = value.substr(0, end);
    return modifiers;
}

void read_content(RuleDraft &draft, const Option &option) {
    std::string_view value = option.value;
    const bool negated = take_negation(value);
    const std::string_view modifiers = take_comma_modifiers(draft, value);
    Content content;
    content.bytes = content_bytes(value, draft.dialect);
    Step &step = draft.add(std::move(content));
    step.negated = negated;
    step.holds_without_bytes = negated && draft.dialect == Dialect::snort3;
    draft.is_anchored = false;
    read_comma_modifiers(draft, modifiers);
}

void read_uricontent(RuleDraft &draft, const Option &option) {
    read_content(draft, option);
    draft.name_buffer(draft.last_content(), modified_buffer(draft, "http_uri"));
}

void add_regex(RuleDraft &draft, std::string_view pattern, std::string_view flags, bool negated) {
    draft.rule.has_regex = true;
    Step &step = draft.add(Pcre{std::make_shared<Regex>(pattern, flags)},
                           flags.find('R') != std::string_view::npos);
    step.negated = negated;
    const std::string_view plain_flags = draft.is_suricata() ? "ismxAEGROB" : "ismxAEGRO";
    for (const char flag : flags) {
        if (const std::optional<BufferChoice> buffer = buffer_of_flag(draft, flag))
            draft.name_buffer(step, *buffer);
        else if (plain_flags.find(flag) == std::string_view::npos)
            reject("{} is not a flag", quote({&flag, 1}));
    }
}

void read_pcre(RuleDraft &draft, const Option &option) {
    std::string_view value = option.value;
    const bool negated = take_negation(value);
    std::string_view text = trimmed(unquoted(value));
    const bool own_delimiter = skip_prefix(text, "m");
    const size_t end = text.empty() ? 0 : text.rfind(text[0]);
    if (end == 0 || (!own_delimiter && text[0] != '/'))
        reject("{} is not /regex/flags", quote(value));
    add_regex(draft, text.substr(1, end - 1), text.substr(end + 1), negated);
}

/// Snort 3's expression for Hyperscan, which is written bare or as a `pcre` is.
void read_regex(RuleDraft &draft, const Option &option) {
    static constexpr std::pair<std::string_view, std::string_view> meanings[] = {
        {"nocase", "i"},
        {"dotall", "s"},
        {"multiline", "m"},
        {"relative", "R"},
        {"fast_pattern", ""}};
    std::string_view value = option.value;
    std::string flags;
    for (const std::string_view word : split(take_comma_modifiers(draft, value), ','))
        if (const std::string_view *flag = look_up(meanings, word))
            flags += *flag;
        else if (!word.empty())
            reject("{} is not supported", quote(word));
    std::string_view text = unquoted(value);
    if (const size_t end = text.rfind('/'); end != 0 && text.substr(0, 1) == "/") {
        flags += text.substr(end + 1);
        text = text.substr(1, end - 1);
    }
    add_regex(draft, text, flags, false);
}

void read_isdataat(RuleDraft &draft, const Option &option) {
    std::string_view value = option.value;
    const bool negated = take_negation(value);
    const auto [offset, words] = cut(value, ',');
    bool is_relative = false;
    bool is_raw = false;
    for (const std::string_view word : split(words, ',')) {
        if (word != "relative" && word != "rawbytes")
            reject("{} is neither 'relative' nor 'rawbytes'", quote(word));
        (word == "relative" ? is_relative : is_raw) = true;
    }
    // Suricata takes `isdataat:!1,relative` for `endswith`. That differs only after a negated content.
    const std::vector<Step> &steps = draft.rule.steps;
    if (draft.is_suricata() && negated && is_relative && offset == "1" && !steps.empty() &&
        steps.back().content() && steps.back().negated && !steps.back().relative)
        return read_endswith(draft, option);
    const IsDataAt test{draft.operand(offset, 0, draft.max_offset()),
                        is_relative && draft.is_suricata()};
    Step &step = draft.add(test, is_relative);
    step.negated = negated;
    if (is_raw && !draft.is_suricata())
        step.buffer = Buffer::raw;
}

void read_dsize(RuleDraft &draft, const Option &option) {
    const Range range = parse_range(option.value, UINT16_MAX, draft.dialect, true);
    draft.add_in({Buffer::raw}, Length{range.allowed}).negated = range.negated;
}

void read_bsize(RuleDraft &draft, const Option &option) {
    const auto [size, form] = cut(option.value, ',');
    if (!form.empty() && (form != "relative" || draft.is_suricata()))
        reject("{} is not supported", quote(form));
    const Range range = parse_range(size, INT64_MAX - 1, draft.dialect);
    draft.add(Length{range.allowed}, !form.empty()).negated = range.negated;
}

void read_urilen(RuleDraft &draft, const Option &option) {
    const auto [size, form] = cut(option.value, ',');
    if (!form.empty() && form != "raw" && form != "norm")
        reject("{} is neither 'raw' nor 'norm'", quote(form));
    const bool is_normal = form.empty() ? draft.is_suricata() : form == "norm";
    const Range range = parse_range(size, UINT16_MAX, draft.dialect, true);
    draft
        .add_in(modified_buffer(draft, is_normal ? "http_uri" : "http_raw_uri"),
                Length{range.allowed})
        .negated = range.negated;
}

void read_base64_decode(RuleDraft &draft, const Option &option) {
    Base64Decode decode;
    decode.is_strict = draft.is_suricata();
    bool relative = false;
    for (std::string_view part : split(option.value, ',')) {
        const std::string_view name = take_word(part);
        if (name == "bytes")
            decode.size = decimal(part, draft.dialect == Dialect::snort2, INT32_MAX);
        else if (name == "offset")
            decode.offset = decimal(part, 0, INT32_MAX);
        else if (name == "relative")
            relative = true;
        else
            reject("{} is not supported", quote(name));
    }
    Step &step = draft.add(decode, relative);
    if (!relative && draft.dialect == Dialect::snort2)
        step.buffer = Buffer::raw;
    if (step.buffer == Buffer::base64)
        reject("cannot decode base64_data again");
}

} // namespace

std::vector<Keyword> content_keywords() {
    return {{"content", in_all, Argument::needed, read_content},
            {"uricontent", not_in_snort3, Argument::needed, read_uricontent},
            {"nocase", not_in_snort3, Argument::none, read_nocase},
            {"fast_pattern", not_in_snort3, Argument::optional, read_fast_pattern},
            {"offset", not_in_snort3, Argument::needed, read_position},
            {"depth", not_in_snort3, Argument::needed, read_position},
            {"distance", not_in_snort3, Argument::needed, read_position},
            {"within", not_in_snort3, Argument::needed, read_position},
            {"startswith", in_suricata, Argument::none, read_startswith},
            {"endswith", in_suricata, Argument::none, read_endswith},
            {"pcre", in_all, Argument::needed, read_pcre},
            {"regex", in_snort3, Argument::needed, read_regex},
            {"isdataat", in_all, Argument::needed, read_isdataat},
            {"dsize", in_all, Argument::needed, read_dsize},
            {"bsize", in_suricata, Argument::needed, read_bsize},
            {"bufferlen", in_snort3, Argument::needed, read_bsize},
            {"urilen", not_in_snort3, Argument::needed, read_urilen},
            {"base64_decode", in_all, Argument::optional, read_base64_decode}};
}

} // namespace weir::detect::rules
