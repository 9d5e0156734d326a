#include "diagnostics.hh"
#include <click/glue.hh>
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include "base/spelling.hh"

namespace runner {
namespace {

constexpr int max_quoted = 200;

std::atomic<bool> failed;

} // namespace

void refuse(const String &where, const String &message) {
    throw Refusal{where + ": " + message};
}

String needs_fastclick(const String &feature) {
    return "this runner has no " + feature + "; use FastClick with the weir package";
}

void print_line(const String &line) {
    String text;
    for (const unsigned char byte : line.trim_space()) {
        char escape[5];
        if (byte >= ' ' && byte != 0x7f)
            text += static_cast<char>(byte);
        else
            text += String(escape, snprintf(escape, sizeof escape, "\\x%02x", byte));
    }
    fprintf(stderr, "%s\n", text.c_str());
}

void fail(const String &line) {
    static std::mutex mutex;
    static std::set<String> printed;
    const std::lock_guard lock(mutex);
    if (printed.insert(line).second)
        print_line(line);
    failed = true;
}

bool has_failed() {
    return failed;
}

String quoted(const String &text) {
    return "'" + text.substring(0, max_quoted) + (text.length() > max_quoted ? "...'" : "'");
}

String format(const char *format, va_list arguments) {
    char *text = nullptr;
    const int length = vasprintf(&text, format, arguments);
    if (length < 0)
        return format;
    String result(text, length);
    free(text);
    return result;
}

String nearest(const String &name, const std::vector<String> &candidates) {
    std::vector<std::string_view> views;
    views.reserve(candidates.size());
    for (const String &candidate : candidates)
        views.emplace_back(candidate.data(), candidate.length());
    const std::string_view best =
        weir::nearest({name.data(), static_cast<size_t>(name.length())}, views);
    return {best.data(), static_cast<int>(best.size())};
}

String suggestion(const String &name, const std::vector<String> &candidates) {
    const String best = nearest(name, candidates);
    return best ? "; did you mean " + quoted(best) + "?" : "";
}

void Reporter::print(Level level, const String &text) {
    if (level != Level::error)
        print_line(_prefix + (level == Level::warning ? "warning: " : "") + text);
    else if (nerrors() == 1 || this == default_handler())
        fail(_prefix + text);
}

} // namespace runner

ErrorHandler *ErrorHandler::default_handler() {
    static runner::Reporter handler("weir");
    return &handler;
}

ErrorHandler *ErrorHandler::silent_handler() {
    static ErrorHandler handler;
    return &handler;
}

int ErrorHandler::error(const char *format, ...) {
    ++_nerrors;
    print(Level::error, RUNNER_FORMAT(format));
    return -EINVAL;
}

int ErrorHandler::warning(const char *format, ...) {
    print(Level::warning, RUNNER_FORMAT(format));
    return -EINVAL;
}

void ErrorHandler::message(const char *format, ...) {
    print(Level::message, RUNNER_FORMAT(format));
}

void click_chatter(const char *format, ...) {
    const String text = RUNNER_FORMAT(format);
    fprintf(stderr, "%s%s", text.c_str(), text && text.back() == '\n' ? "" : "\n");
}
