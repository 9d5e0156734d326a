#ifndef WEIR_SUPPORT_HH
#define WEIR_SUPPORT_HH
// What Weir's elements need from their host, beyond Click's own interface.
#include <click/args.hh>
#include <click/element.hh>
#include <click/error.hh>
#include <click/router.hh>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "weir/bytes.hh"
CLICK_DECLS

namespace weir::host {

inline std::string to_std(const String &text) {
    return {text.data(), static_cast<size_t>(text.length())};
}
inline String to_click(std::string_view text) {
    return {text.data(), static_cast<int>(text.size())};
}

/// Runs a step of `configure` or `initialize`. The driver catches nothing, so this turns an
/// exception into the element's error.
template <typename Step>
int guarded(ErrorHandler *errh, Step &&step) {
    try {
        step();
        return 0;
    } catch (const std::exception &error) {
        return errh->error("%s", error.what());
    }
}

/// For a fault at run time: prints one line, stops the driver, and makes the process exit with
/// status 1 once everything has been flushed. A repeated message is not printed again.
void fail_run(Element &element, const std::string &message);

/// Whether `fail_run` has been called.
bool run_failed();

/// Runs `job` while every engine stands still between two batches, so that it may read and change
/// what subscribers use. Any thread may call it, and so may a job, but a subscriber must not.
void with_engines_still(const std::function<void()> &job);

/// Adds a read handler that prints a number, which is read while the engines stand still.
void add_counter(Element &element, const char *name, const uint64_t &value);
void add_counter(Element &element, const char *name, const uint64_t &&value) = delete;

/// The threads that push to `element`, in ascending order, or its home thread if there are none.
/// Valid from `initialize` on.
std::vector<int> threads_of(Element &element);

/// Every element of the graph that `cast`s to `name`, in declaration order.
template <typename T>
std::vector<T *> elements_of(const Element &any, const char *name) {
    std::vector<T *> found;
    for (int i = 0; i < any.router()->nelements(); ++i)
        if (void *match = any.router()->element(i)->cast(name))
            found.push_back(static_cast<T *>(match));
    return found;
}

/// What was written to a handler, without outer spaces, and without quotes if they enclose all of it.
std::string setting_in(const String &text);

/// Parses a size in bytes: `1000`, `64K`, `32MB`, `1GiB`. Units are powers of 1,024.
struct SizeArg {
    static bool parse(const String &text, uint64_t &bytes, const ArgContext &context);
};

/// Parses a span of time as Click writes it: `60`, `1.5s`, `200ms`, `2h`.
struct SpanArg {
    static bool parse(const String &text, Time &span, const ArgContext &context);
};

/// Parses one of a few words, in any letter case, to its position in the list.
struct ChoiceArg {
    std::vector<std::string_view> words;

    template <typename T>
    bool parse(const String &text, T &choice, const ArgContext &context) const {
        const int position = find(text, context);
        if (position >= 0)
            choice = static_cast<T>(position);
        return position >= 0;
    }
    template <typename T>
    bool parse(const String &text, std::optional<T> &choice, const ArgContext &context) const {
        return parse(text, choice.emplace(), context);
    }
    int find(const String &text, const ArgContext &context) const;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
