#include "apps/assets/signatures.hh"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "base/spelling.hh"
#include "base/text_file.hh"

namespace weir::apps::assets {
namespace {

constexpr size_t npos = std::string_view::npos;
using Settings = std::map<std::string, std::string_view>;

template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, Values &&...values) {
    throw std::invalid_argument(fmt::format(format, std::forward<Values>(values)...));
}

std::string_view take_until(std::string_view &line, std::string_view stops) {
    const std::string_view word = line.substr(0, line.find_first_of(stops));
    line = trimmed(line.substr(word.size()));
    return word;
}

std::string take_word(std::string_view &line) {
    return lower_case(take_until(line, " \t"));
}

/// Takes each `name=value` and `name="value"`, up to a regex or a comment.
Settings take_settings(std::string_view &line) {
    Settings settings;
    while (!line.empty() && line[0] != '/' && line[0] != '#') {
        const std::string name = lower_case(take_until(line, "= \t"));
        if (!skip_prefix(line, "="))
            refuse("expected name=value, not {:?}; quote a value that has spaces", name);
        line = trimmed(line);
        std::string_view value;
        if (skip_prefix(line, "\"")) {
            value = take_until(line, "\"");
            if (!skip_prefix(line, "\""))
                refuse("the value of {:?} has no closing quote", name);
            line = trimmed(line);
        } else {
            value = take_until(line, " \t");
        }
        if (value.empty() || value.size() > Labels::max_length)
            refuse("the value of {:?} must have 1 to {} bytes", name, Labels::max_length);
        if (!settings.emplace(name, value).second)
            refuse("{:?} is given twice", name);
    }
    return settings;
}

/// The number in a `$1` to `$9` at the start of `text`, or 0.
unsigned reference_at(std::string_view text) {
    return text.size() >= 2 && text[0] == '$' && text[1] >= '1' && text[1] <= '9' ? text[1] - '0'
                                                                                  : 0;
}

/// Settings that are not labels go to `tests`, if there are any.
Labels labels_of(const Settings &settings, unsigned groups, FingerprintPattern *tests = nullptr) {
    Labels labels;
    bool any = false;
    for (const auto &[name, value] : settings) {
        if (tests && tests->set(name, value))
            continue;
        const auto *known = std::find(Labels::names.begin(), Labels::names.end(), name);
        if (known == Labels::names.end())
            refuse("unknown name {:?}{}", name,
                   suggestion(name, {Labels::names.begin(), Labels::names.end()}));
        for (size_t at = 0; at < value.size(); ++at)
            if (const unsigned group = reference_at(value.substr(at)); group > groups)
                refuse("{} names group {}, which this signature lacks", name, group);
        labels.values[known - Labels::names.begin()] = value;
        any = true;
    }
    if (!any)
        refuse("it says nothing; give one of {}", fmt::join(Labels::names, ", "));
    return labels;
}

void expect_end(std::string_view line) {
    if (!line.empty() && line[0] != '#')
        refuse("only server and client signatures have a regex");
}

void add_software(Signatures &all, Direction direction, std::string_view line) {
    const std::string transport = take_word(line);
    if (transport != "tcp" && transport != "udp")
        refuse("expected tcp or udp, not {:?}", transport);
    const Settings settings = take_settings(line);
    if (!skip_prefix(line, "/"))
        refuse("expected /regex/flags at the end of the line");

    // The regex ends at the first slash that only flags, and perhaps a comment, follow.
    for (size_t end = line.find('/'); end != npos; end = line.find('/', end + 1)) {
        std::string_view rest = line.substr(end + 1);
        const std::string_view flags = take_until(rest, " \t");
        const bool escaped = (end - line.substr(0, end).find_last_not_of('\\') - 1) % 2 != 0;
        if (escaped || flags.find('/') != npos || !(rest.empty() || rest[0] == '#'))
            continue;
        if (end == 0)
            refuse("the regex is empty");
        Regex regex(line.substr(0, end), flags);
        Labels labels = labels_of(settings, regex.groups());
        (transport == "tcp" ? all.tcp : all.udp)[direction].push_back(
            {std::move(regex), std::move(labels)});
        return;
    }
    refuse("expected /regex/flags at the end of the line");
}

std::pair<FingerprintPattern, Labels> parse_fingerprint(std::string_view line) {
    FingerprintPattern pattern;
    Labels labels = labels_of(take_settings(line), 0, &pattern);
    expect_end(line);
    return {std::move(pattern), std::move(labels)};
}

std::pair<std::string, Labels> parse_mac(std::string_view line) {
    constexpr std::string_view shape = "00:00:00:00:00:00";
    std::string prefix = take_word(line);
    std::replace(prefix.begin(), prefix.end(), '-', ':');
    const auto fits = [](char c, char model) {
        return model == ':' ? c == ':' : std::isxdigit(static_cast<unsigned char>(c)) != 0;
    };
    if (prefix.size() < 2 ||
        std::mismatch(prefix.begin(), prefix.end(), shape.begin(), shape.end(), fits).first !=
            prefix.end())
        refuse("expected the start of a MAC address, such as 00:50:56, not {:?}", prefix);
    Labels labels = labels_of(take_settings(line), 0);
    expect_end(line);
    return {std::move(prefix), std::move(labels)};
}

} // namespace

Labels SoftwareSignature::labels_from(const Matcher &matcher) const {
    Labels filled;
    for (size_t i = 0; i < filled.values.size(); ++i) {
        std::string value;
        for (std::string_view rest = labels.values[i]; !rest.empty();) {
            const unsigned group = reference_at(rest);
            value += (group != 0 ? matcher.group(group) : rest.substr(0, 1))
                         .substr(0, Labels::max_length - value.size());
            rest.remove_prefix(group != 0 ? 2 : 1);
        }
        filled.values[i] = trimmed(value);
    }
    return filled;
}

Signatures parse_signatures(std::string_view text, const std::string &file_name) {
    Signatures all;
    size_t count = 0;
    for_each_line(text, file_name, [&](std::string_view line, size_t) {
        if (++count > Signatures::max_count)
            refuse("more than {} signatures", Signatures::max_count);
        const std::string kind = take_word(line);
        if (kind == "server" || kind == "client")
            add_software(all, kind == "server" ? to_client : to_server, line);
        else if (kind == "syn" || kind == "synack")
            (kind == "syn" ? all.syn : all.synack).push_back(parse_fingerprint(line));
        else if (kind == "mac")
            all.mac.push_back(parse_mac(line));
        else
            refuse("a signature starts with server, client, syn, synack or mac, not {:?}",
                   kind.substr(0, Labels::max_length));
    });
    if (count == 0)
        throw std::runtime_error(file_name + ": no signatures");
    return all;
}

} // namespace weir::apps::assets
