#include "text_file.hh"

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <system_error>

namespace weir {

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
        // Files that were joined have a byte-order mark inside too.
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
            parse(line, number);
        } catch (const std::invalid_argument &error) {
            throw std::runtime_error(fmt::format("{}:{}: {}", file_name, number, error.what()));
        }
    }
}

std::string_view trimmed(std::string_view text) {
    const size_t first = text.find_first_not_of(" \t");
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

bool skip_prefix(std::string_view &text, std::string_view prefix) {
    const bool found = text.substr(0, prefix.size()) == prefix;
    if (found)
        text.remove_prefix(prefix.size());
    return found;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char &letter : lower)
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
    return lower;
}

} // namespace weir
