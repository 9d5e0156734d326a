#include "detect/rules/transform.hh"

#include <algorithm>
#include <utility>

#include "base/ascii.hh"
#include "base/percent_escape.hh"

namespace weir::detect::rules {
namespace {

using TransformKind = Transform::Kind;

/// The work that `pcrexform` may do, in the units of `Budget`.
constexpr int64_t first_capture_work = 100'000;
constexpr int64_t capture_work_per_byte = 256;

/// As in Suricata, a buffer without a match stays as it is.
std::string_view first_group_of(const Regex &regex, std::string_view text,
                                TransformScratch &scratch) {
    int64_t work = first_capture_work + capture_work_per_byte * static_cast<int64_t>(text.size());
    const RegexRunner::Outcome outcome =
        scratch.regexes.run(regex, {ascii::bytes_of(text)}, work).outcome;
    scratch.has_reached_limit |= outcome == RegexRunner::Outcome::over_limit;
    return outcome == RegexRunner::Outcome::match ? scratch.regexes.first_group(text) : text;
}

/// Appends the values of the headers of this name, with commas between them. Returns whether there
/// were any.
bool append_header_values(std::string_view headers, std::string_view name, std::string &output) {
    bool has_any = false;
    while (!headers.empty()) {
        std::string_view line = ascii::take_until(headers, '\n');
        if (!ascii::same(ascii::trim(ascii::take_until(line, ':')), name))
            continue;
        if (std::exchange(has_any, true))
            output += ',';
        output += ascii::trim(line);
    }
    return has_any;
}

/// Passes text through a stage, into whichever of the scratch's texts does not hold it.
std::optional<std::string_view> pass_through(TransformStage &stage, size_t number,
                                             std::string_view text, bool is_last,
                                             TransformScratch &scratch) {
    std::string &output = scratch.texts[number % 2];
    output.clear();
    stage.add(text, output, scratch);
    if (is_last && !stage.finish(output, scratch))
        return std::nullopt;
    return output;
}

} // namespace

TransformStage::TransformStage(const Transform &transform) : _transform(&transform) {
    if (transform.is_digest())
        _digest.emplace(transform.kind == TransformKind::md5    ? Digest::md5
                        : transform.kind == TransformKind::sha1 ? Digest::sha1
                                                                : Digest::sha256);
}

void TransformStage::add(std::string_view input, std::string &output, TransformScratch &scratch) {
    if (_digest) {
        _digest->add(ascii::bytes_of(input));
    } else if (_transform->kind >= TransformKind::first_group) {
        scratch.has_reached_limit |= _held.size() + input.size() > max_held;
        _held += input.substr(0, max_held - _held.size());
    } else if (_transform->kind == TransformKind::snort3_unescape) {
        decode_as_snort3(input, false, output);
    } else if (_transform->kind == TransformKind::unescape && _held.empty() &&
               input.find('%') == std::string_view::npos) {
        output += input;
    } else if (_transform->kind == TransformKind::dot_prefix) {
        output.append(_count == 0 && !input.empty() ? "." : "").append(input);
        _count += input.size();
    } else {
        for (const char byte : input) {
            add(byte, output);
            _previous = byte;
            ++_count;
        }
    }
}

void TransformStage::add(char byte, std::string &output) {
    const std::string &key = _transform->argument;
    switch (_transform->kind) {
    case TransformKind::strip_whitespace:
        output.append(ascii::is_space(byte) ? 0 : 1, byte);
        break;
    case TransformKind::compress_whitespace: // Suricata keeps the first byte of each run
        output.append(ascii::is_space(byte) && _is_inside ? 0 : 1, byte);
        _is_inside = ascii::is_space(byte);
        break;
    case TransformKind::to_lower_case:
        output += ascii::to_lower(byte);
        break;
    case TransformKind::to_upper_case:
        output += ascii::is_lower(byte) ? static_cast<char>(byte - 'a' + 'A') : byte;
        break;
    case TransformKind::exclusive_or:
        output += static_cast<char>(byte ^ key[_count % key.size()]);
        break;
    case TransformKind::header_lower_case:
        _is_inside = byte == ':' || (_is_inside && byte != '\n');
        output += _is_inside ? byte : ascii::to_lower(byte);
        break;
    case TransformKind::strip_pseudo_headers:
        _is_inside = _previous == '\n' ? byte == ':' : _is_inside;
        output.append(_is_inside ? 0 : 1, byte);
        break;
    default:
        decode_url(byte, output);
    }
}

/// `_held` has the start of an escape that may yet be completed.
void TransformStage::decode_url(char byte, std::string &output) {
    const std::optional<unsigned> digit = ascii::hex_value(byte);
    if (digit && _held.size() == 2) {
        output += static_cast<char>(ascii::hex_value(_held[1]).value_or(0) << 4 | *digit);
        _held.clear();
    } else if (digit && !_held.empty()) {
        _held += byte;
    } else {
        output += _held;
        _held = byte == '%' ? "%" : "";
        if (byte != '%')
            output += byte == '+' && _transform->kind == TransformKind::url_decode ? ' ' : byte;
    }
}

/// `_held` has the escapes whose meaning the next bytes may change.
void TransformStage::decode_as_snort3(std::string_view input, bool is_last, std::string &output) {
    const std::string joined = _held.empty() ? "" : _held.append(input);
    std::string_view rest = joined.empty() ? input : joined;
    while (true) {
        output += ascii::take(rest, std::min(rest.find('%'), rest.size()));
        if (rest.empty() || (!is_last && percent::is_unfinished_snort3_escape(rest)))
            break;
        output += percent::take_snort3_escape(rest);
    }
    _held = rest;
}

bool TransformStage::finish(std::string &output, TransformScratch &scratch) {
    if (_digest) {
        const size_t size = _digest->size();
        const Sha256 digest = _digest->finish();
        output.append(digest.begin(), digest.begin() + size);
    } else if (_transform->kind == TransformKind::first_group) {
        output += first_group_of(*_transform->regex, _held, scratch);
    } else if (_transform->kind == TransformKind::header_value) {
        return append_header_values(_held, _transform->argument, output);
    } else if (_transform->kind == TransformKind::snort3_unescape) {
        decode_as_snort3({}, true, output);
    } else {
        output += _held;
    }
    return true;
}

std::optional<std::string_view> transformed(std::string_view text, const Transforms &transforms,
                                            TransformScratch &scratch) {
    std::optional<std::string_view> result = text;
    for (size_t number = 0; result && number < transforms.size(); ++number) {
        TransformStage stage(transforms[number]);
        result = pass_through(stage, number, *result, true, scratch);
    }
    return result;
}

StreamTransformer::StreamTransformer(std::shared_ptr<const Transforms> transforms)
    : _transforms(std::move(transforms)), _stages(_transforms->begin(), _transforms->end()) {}

std::string_view StreamTransformer::pass(std::string_view text, bool is_last,
                                         TransformScratch &scratch) {
    for (size_t number = 0; number < _stages.size(); ++number)
        text = pass_through(_stages[number], number, text, is_last, scratch).value_or("");
    return text;
}

bool StreamTransformer::needs_whole_body() const {
    return std::any_of(_transforms->begin(), _transforms->end(),
                       [](const Transform &one) { return one.kind >= TransformKind::first_group; });
}

size_t StreamTransformer::footprint() const {
    size_t sum = _stages.capacity() * sizeof(TransformStage);
    for (const TransformStage &stage : _stages)
        sum += stage.footprint();
    return sum;
}

} // namespace weir::detect::rules
