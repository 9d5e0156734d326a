#include "content.hh"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

namespace weir::bench {
namespace {

constexpr size_t vocabulary = 1 << 14;
constexpr size_t text_size = 8 << 20;
constexpr size_t prefix_size = sizeof(uint64_t);
constexpr size_t bytes_per_plant = 100'000;

constexpr std::string_view letters = // about as frequent as in English
    "eeeeeeeeeeeetttttttttaaaaaaaaooooooooiiiiiiinnnnnnnsssssshhhhhhrrrrrrddddllllcccuuummwwffgg"
    "yyppbvkjxqz";
constexpr std::string_view separators[] = {" ",         " ",
                                           " ",         " ",
                                           " ",         " ",
                                           " ",         " ",
                                           ", ",        ". ",
                                           "\n",        "/",
                                           "=",         "-",
                                           "_",         ".",
                                           "&",         "\": \"",
                                           "</p>\n<p>", "</a> <a href=\"/",
                                           "\">",       "<div class=\"",
                                           "();\n"};
constexpr std::string_view agents[] = {"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Firefox/128.0",
                                       "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/126.0",
                                       "curl/7.88.1", "okhttp/4.12.0"};
constexpr std::string_view types[] = {"text/html", "text/plain", "text/css", "application/json"};

} // namespace

Content::Content(Random &random) : _random(random) {
    make_words();
    make_text();
    make_patterns();
}

void Content::make_words() {
    _words.resize(vocabulary);
    for (std::string &word : _words) {
        word.resize(_random.between(2, 9));
        for (char &letter : word)
            letter = _random.pick(letters);
        if (_random.percent(10))
            word[0] += 'A' - 'a';
        if (_random.percent(5))
            word += std::to_string(_random.below(1000));
    }
}

/// Roughly Zipf's law: each doubling of the rank is as likely as the one before.
const std::string &Content::common_word() {
    const size_t ranks = vocabulary >> _random.below(10);
    return _words[_random.below(ranks)];
}

void Content::make_text() {
    while (_text.size() < text_size) {
        _text += common_word();
        _text += _random.pick(separators);
    }
}

/// Patterns are made of the text's own words, so a matcher meets many near misses.
void Content::make_patterns() {
    while (_patterns.size() < pattern_count) {
        std::string pattern = _random.pick(_words);
        for (const size_t least = _random.between(prefix_size + 2, 20); pattern.size() < least;) {
            pattern += _random.pick(std::string_view(" /=-_.&"));
            pattern += _random.pick(_words);
        }
        _patterns.push_back(pattern);
    }
    for (size_t index = 0; index < pattern_count; ++index) {
        _prefixes.set(filter_index(_patterns[index].data()));
        _by_prefix.emplace(std::string_view(_patterns[index]).substr(0, prefix_size), index);
    }
}

std::string Content::request() {
    std::string target;
    for (size_t depth = _random.between(1, 4); depth > 0; --depth)
        target += '/' + common_word();
    const std::string &host = common_word();
    const std::string_view agent = _random.pick(agents);
    return fmt::format("GET {} HTTP/1.1\r\nHost: {}.example\r\nUser-Agent: {}\r\nAccept: */*\r\n"
                       "Cookie: id={:016x}\r\nConnection: close\r\n\r\n",
                       target, host, agent, _random.below(UINT64_MAX));
}

std::string Content::response(size_t size, size_t segment) {
    std::string stream = fmt::format(
        "HTTP/1.1 200 OK\r\nContent-Type: {}\r\nConnection: close\r\n\r\n", _random.pick(types));
    const size_t body = stream.size();
    stream.reserve(size);
    while (stream.size() < size) {
        const size_t length = std::min(size - stream.size(), _random.between(200, 4000));
        stream.append(_text, _random.below(_text.size() - length), length);
    }
    for (size_t plants = (size + _random.below(bytes_per_plant)) / bytes_per_plant; plants-- > 0;)
        plant(stream, body, segment);
    return stream;
}

void Content::plant(std::string &stream, size_t body, size_t segment) {
    const size_t choices = _random.percent(50) ? small_set : pattern_count;
    const std::string &pattern = _patterns[_random.below(choices)];
    const size_t last = stream.size() - pattern.size();
    size_t start = _random.between(body, last);
    if (start >= segment && _random.percent(25))
        start -= start % segment + _random.between(1, pattern.size() - 1);
    stream.replace(start, pattern.size(), pattern);
}

size_t Content::filter_index(const char *prefix) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, prefix, prefix_size);
    return (bytes * 0x9e3779b97f4a7c15) >> (64 - filter_bits);
}

std::vector<Match> Content::matches(std::string_view stream) const {
    std::vector<Match> found;
    for (size_t start = 0; start + prefix_size <= stream.size(); ++start) {
        if (!_prefixes[filter_index(&stream[start])])
            continue;
        const auto [first, last] = _by_prefix.equal_range(stream.substr(start, prefix_size));
        for (auto candidate = first; candidate != last; ++candidate) {
            const std::string &pattern = _patterns[candidate->second];
            if (stream.substr(start, pattern.size()) == pattern)
                found.push_back({candidate->second, start + pattern.size()});
        }
    }
    return found;
}

} // namespace weir::bench
