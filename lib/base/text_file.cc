#include "base/text_file.hh"

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "base/ascii.hh"

namespace weir::base {
namespace {

using ascii::starts_with;

struct LookAlike {
    std::string_view utf8;
    std::string_view windows_1252; ///< empty if that encoding lacks it
    std::string_view description;
};

constexpr LookAlike look_alikes[] = {
    {"\u00a0", "\xa0", "a no-break space (U+00A0); type a plain space"},
    {"\u202f", "", "a narrow no-break space (U+202F); type a plain space"},
    {"\u2002", "", "an en space (U+2002); type a plain space"},
    {"\u2003", "", "an em space (U+2003); type a plain space"},
    {"\u2009", "", "a thin space (U+2009); type a plain space"},
    {"\u3000", "", "an ideographic space (U+3000); type a plain space"},
    {"\u200b", "", "a zero-width space (U+200B); remove it"},
    {"\ufeff", "", "a byte-order mark (U+FEFF); remove it"},
    {"\u00ad", "\xad", "a soft hyphen (U+00AD); remove it"},
    {"\u201c", "\x93", "a curly quote (U+201C); type a straight \""},
    {"\u201d", "\x94", "a curly quote (U+201D); type a straight \""},
    {"\u201e", "\x84", "a curly quote (U+201E); type a straight \""},
    {"\u2018", "\x91", "a curly quote (U+2018); type a straight one"},
    {"\u2019", "\x92", "a curly quote (U+2019); type a straight one"},
    {"\u2011", "", "a no-break hyphen (U+2011); type a plain -"},
    {"\u2013", "\x96", "an en dash (U+2013); type a plain -"},
    {"\u2014", "\x97", "an em dash (U+2014); type a plain -"},
    {"\u2212", "", "a minus sign (U+2212); type a plain -"},
    {"\u2192", "", "an arrow (U+2192); type ->"},
    {"\uff1b", "", "a full-width semicolon (U+FF1B); type a plain ;"}};

bool is_ascii(char c) {
    return static_cast<unsigned char>(c) < 0x80;
}

} // namespace

std::string read_text_file(const std::string &path) {
    const std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rb"), std::fclose);
    std::string text;
    std::array<char, 1 << 16> block;
    while (file && text.size() <= max_text_file_size) {
        const size_t size = std::fread(block.data(), 1, block.size(), file.get());
        if (size == 0)
            break;
        text.append(block.data(), size);
    }
    if (!file || std::ferror(file.get()))
        throw std::system_error(errno, std::generic_category(), path);
    if (text.size() > max_text_file_size)
        throw std::runtime_error(
            fmt::format("{}: larger than {} MiB", path, max_text_file_size >> 20));
    return text;
}

bool is_same_file(const std::string &path, const std::string &other) {
    std::error_code missing;
    return std::filesystem::equivalent(path, other, missing);
}

void for_each_line(std::string_view text, const std::string &file_name,
                   const std::function<void(std::string_view, size_t)> &parse) {
    for (size_t number = 1; !text.empty(); ++number) {
        // Concatenated files can have a byte-order mark at the start of any line.
        skip_prefix(text, "\xef\xbb\xbf");
        const std::string_view whole = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(whole.size());
        skip_prefix(text, "\r");
        skip_prefix(text, "\n");

        const std::string_view line = trimmed(whole);
        if (line.empty() || line.front() == '#')
            continue;
        try {
            if (line.find('\0') != std::string_view::npos)
                throw std::invalid_argument("NUL byte; save the file as UTF-8 text");
            if (line.front() == '\x1b')
                throw std::invalid_argument("a terminal's colour code; save the text without them");
            parse(line, number);
        } catch (const std::invalid_argument &error) {
            throw std::runtime_error(fmt::format("{}:{}: {}", file_name, number, error.what()));
        }
    }
}

std::optional<std::string> find_look_alike(std::string_view text) {
    for (size_t at = 0; at < text.size(); ++at) {
        if (is_ascii(text[at]))
            continue;
        // A non-ASCII byte is read as Windows-1252 only if it follows an ASCII one. Otherwise it is
        // more likely part of a UTF-8 character.
        const std::string_view lone_byte = text.substr(at, at == 0 || is_ascii(text[at - 1]));
        for (const auto &[utf8, windows_1252, description] : look_alikes)
            if (starts_with(text.substr(at), utf8) ||
                (!lone_byte.empty() && lone_byte == windows_1252))
                return fmt::format("it has {}", description);
    }
    return std::nullopt;
}

std::string_view trimmed(std::string_view text) {
    const size_t first = text.find_first_not_of(" \t");
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

bool skip_prefix(std::string_view &text, std::string_view prefix) {
    const bool found = starts_with(text, prefix);
    if (found)
        text.remove_prefix(prefix.size());
    return found;
}

std::vector<std::string> words_in(std::string_view text) {
    constexpr std::string_view separators = ", \t\r\n";
    std::vector<std::string> words;
    for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;)
        at += words.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
    return words;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char &letter : lower)
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
    return lower;
}

} // namespace weir::base
