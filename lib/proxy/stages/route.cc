#include "proxy/stages/route.hh"

#include <fmt/format.h>

#include "base/text_file.hh"
#include "proxy/http/path.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

/// Without the port, and without the dot that may end a name.
std::string_view bare_host(std::string_view host) {
    if (const size_t colon = host.rfind(':'); colon != std::string_view::npos && host.back() != ']')
        host = host.substr(0, colon);
    return host.substr(0, host.find_last_not_of('.') + 1);
}

bool host_matches(std::string_view pattern, std::string_view host) {
    const bool is_suffix = pattern.empty() || pattern.front() == '.';
    if (is_suffix && host.size() > pattern.size())
        host.remove_prefix(host.size() - pattern.size());
    return ascii::same(host, pattern);
}

} // namespace

Routes::Routes(const std::vector<std::string> &outputs)
    : _text(fmt::to_string(fmt::join(outputs, ", "))) {
    if (const std::optional<std::string> look_alike = find_look_alike(_text))
        throw std::invalid_argument(*look_alike);
    for (unsigned output = 0; output < outputs.size(); ++output) {
        std::string_view words = ascii::trim(outputs[output]);
        if (words.empty())
            throw std::invalid_argument(fmt::format("output {} has no pattern", output));
        while (!words.empty())
            add(ascii::take_word(words), output);
    }
    const auto rank = [](const Pattern &pattern) {
        const bool is_exact = !pattern.host.empty() && pattern.host.front() != '.';
        return std::tuple(is_exact, pattern.host.size(), pattern.prefix.size());
    };
    std::stable_sort(_patterns.begin(), _patterns.end(),
                     [&](const Pattern &a, const Pattern &b) { return rank(a) > rank(b); });
}

void Routes::add(std::string_view word, unsigned output) {
    if (_patterns.size() == max_patterns)
        throw std::invalid_argument(fmt::format("there are more than {} patterns", max_patterns));
    std::string_view path = word == "-" ? "" : word;
    std::string_view host = ascii::take(path, path.find('/'));
    if (host.substr(0, 2) == "*.")
        host.remove_prefix(1);
    if ((!host.empty() && (!is_host(host) || bare_host(host) != host)) ||
        path.find_first_of("*?#") != std::string_view::npos)
        throw std::invalid_argument(fmt::format(
            "{:?} is not a pattern such as /img/, example.org, *.example.org/api/ or -", word));
    // A browser escapes the bytes of a path that are not ASCII.
    std::string escaped;
    for (const char byte : path == "/" ? "" : path)
        escaped += ascii::is_text(byte) && static_cast<uint8_t>(byte) < 0x80
                       ? std::string(1, byte)
                       : fmt::format("%{:02X}", static_cast<uint8_t>(byte));
    Pattern pattern{lower_case(host), normal_path(escaped), loose_path(escaped), output};
    for (const Pattern &other : _patterns)
        if (other.host == pattern.host && other.prefix == pattern.prefix)
            throw std::invalid_argument(fmt::format("{:?} repeats an earlier pattern", word));
    _patterns.push_back(std::move(pattern));
}

std::optional<unsigned> Routes::find(std::string_view host, std::string_view path,
                                     bool is_loose) const {
    host = bare_host(host);
    for (const Pattern &pattern : _patterns) {
        const std::string &prefix = is_loose ? pattern.loose_prefix : pattern.prefix;
        if (path.substr(0, prefix.size()) == prefix && host_matches(pattern.host, host))
            return pattern.output;
    }
    return std::nullopt;
}

Step RouteStage::request(Exchange &x, NoState &) {
    if (_latest->has_changed(_generation))
        _routes = _latest->get();
    auto &request = x.head<HttpRequest>();
    request.normalise_target();
    const std::string_view path = request.path();
    const std::optional<unsigned> output = _routes->find(request.host(), path, false);
    // Servers differ on paths such as //admin/ and /x/..%2Fadmin/. If the route depends on that, the
    // client could reach what another output guards.
    const bool is_plain = std::none_of(path.begin(), path.end(),
                                       [](char byte) {
                                           return byte == '%' || byte == ';' || byte == '\\' ||
                                                  static_cast<uint8_t>(byte) >= 0x80;
                                       }) &&
                          path.find("//") == std::string_view::npos;
    if (!is_plain && (hides_dot_segments(path) ||
                      _routes->find(request.host(), loose_path(path), true) != output))
        return Step::reply(400);
    return output ? Step::next(*output) : Step::reply(404);
}

} // namespace weir::proxy
