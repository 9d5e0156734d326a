#pragma once
#include <click/bitvector.hh>
#include <click/confparse.hh>
#include <functional>
#include <limits>
#include <type_traits>

/// Where a parser reports. Messages start with the keyword that is being read.
class ArgContext {
  public:
    ArgContext(ErrorHandler *errh = nullptr) : _errh(errh) {}
    ArgContext(const Element *context, ErrorHandler *errh = nullptr)
        : _context(context), _errh(errh) {}

    const Element *context() const { return _context; }
    ErrorHandler *errh() const { return _errh; }
    void error(const char *format, ...) const __attribute__((format(printf, 2, 3)));
    void warning(const char *format, ...) const __attribute__((format(printf, 2, 3)));

  private:
    friend class Args;
    const Element *_context = nullptr;
    ErrorHandler *_errh;
    const char *_keyword = nullptr;
    mutable bool _read_status = false;
};

extern const ArgContext blank_args;

/// The parser for a type, where none is given.
template <typename T>
struct DefaultArg;

/// Reads an element's arguments. In the names, `m` is for mandatory and `p` for positional.
/// Variables change only in `execute`, `consume` or `complete`, and only if all went well.
class Args : public ArgContext {
  public:
    Args(ErrorHandler *errh = nullptr) : ArgContext(errh) {}
    Args(const Element *context, ErrorHandler *errh = nullptr) : ArgContext(context, errh) {}
    Args(const Vector<String> &conf, const Element *context, ErrorHandler *errh = nullptr);
    Args(const Vector<String> &conf, ErrorHandler *errh = nullptr) : Args(conf, nullptr, errh) {}

    /// Reads `conf`, and lets `consume` remove from it what was read.
    Args &bind(Vector<String> &conf);

    /// Each takes a keyword, perhaps a parser, and a variable.
    template <typename... Target>
    Args &read(const char *keyword, Target &&...target) {
        return read_one(keyword, 0, target...);
    }
    template <typename... Target>
    Args &read_m(const char *keyword, Target &&...target) {
        return read_one(keyword, mandatory, target...);
    }
    template <typename... Target>
    Args &read_p(const char *keyword, Target &&...target) {
        return read_one(keyword, positional, target...);
    }
    template <typename... Target>
    Args &read_mp(const char *keyword, Target &&...target) {
        return read_one(keyword, mandatory | positional, target...);
    }

    /// Parses every use of the keyword into the same variable.
    template <typename Parser, typename T>
    Args &read_all_with(const char *keyword, Parser parser, T &variable) {
        T value{};
        read_each(keyword, [&](const String &text) { return parser.parse(text, value, *this); });
        return store(variable, value);
    }
    /// Collects a value for every use of the keyword.
    template <typename Parser, typename T>
    Args &read_all(const char *keyword, Parser parser, Vector<T> &variable) {
        Vector<T> values;
        read_each(keyword, [&](const String &text) {
            values.push_back(T{});
            return parser.parse(text, values.back(), *this);
        });
        return store(variable, values);
    }
    template <typename T>
    Args &read_all(const char *keyword, Vector<T> &variable) {
        return read_all(keyword, DefaultArg<T>(), variable);
    }

    bool status() const { return _status; }
    /// Whether the last keyword was present and well formed.
    bool read_status() const { return _read_status; }
    Args &read_status(bool &result) {
        result = _read_status;
        return *this;
    }

    /// These return 0 or `-EINVAL`. `consume` also removes the arguments that were read, and
    /// `complete` refuses any that were not.
    int execute();
    int consume();
    int complete();

  private:
    enum { mandatory = 1, positional = 2 };
    enum class Use : uint8_t { unread, by_position, by_keyword };
    struct Argument {
        String text;
        String keyword; ///< empty unless the text has the form `WORD VALUE`
        Use use;

        String value() const;
    };
    using Parse = std::function<bool(const String &)>;

    template <typename Parser, typename T>
    // NOLINTNEXTLINE(performance-unnecessary-value-param): `parse` need not be const
    Args &read_one(const char *keyword, int flags, Parser parser, T &variable) {
        T value{};
        const String text = find(keyword, flags);
        if (text && accept(parser.parse(text, value, *this), text))
            store(variable, value);
        return *this;
    }
    template <typename T>
    Args &read_one(const char *keyword, int flags, T &variable) {
        return read_one(keyword, flags, DefaultArg<T>(), variable);
    }
    template <typename T>
    Args &store(T &variable, const T &value) {
        _stores.emplace_back([&variable, value] { variable = value; });
        return *this;
    }

    void load(const Vector<String> &conf);
    String find(const char *keyword, int flags);
    bool accept(bool parsed, const String &text);
    void read_each(const char *keyword, const Parse &parse);

    std::vector<Argument> _arguments;
    std::vector<String> _keywords; ///< all that were asked for
    std::vector<std::function<void()>> _stores;
    Vector<String> *_bound = nullptr;
    bool _status = true;
};

/// Decimal, `0x` hexadecimal, `0b` binary or `0` octal, with `_` allowed between digits.
class IntArg {
  public:
    template <typename T>
    bool parse(const String &text, T &result, const ArgContext &args = blank_args) {
        Wide value = 0;
        if (!parse_within(text, std::numeric_limits<T>::min(), std::numeric_limits<T>::max(), value,
                          args))
            return false;
        result = static_cast<T>(value);
        return true;
    }

  private:
    friend class BoundedIntArg;
    using Wide = __int128_t;
    bool parse_within(const String &text, Wide low, Wide high, Wide &result,
                      const ArgContext &args) const;

    Wide _low = INT64_MIN;
    Wide _high = UINT64_MAX;
};

class BoundedIntArg : public IntArg {
  public:
    template <typename T>
    BoundedIntArg(T low, T high) {
        static_assert(std::is_integral_v<T>);
        _low = low;
        _high = high;
    }
};

struct DoubleArg {
    bool parse(const String &text, double &result, const ArgContext &args = blank_args);
};

struct BoolArg {
    static bool parse(const String &text, bool &result, const ArgContext &args = blank_args);
};

/// A span as `cp_time` reads it, in units of 10^-`digits` seconds.
class SecondsArg {
  public:
    SecondsArg(int digits = 0) : _digits(digits) {}
    bool parse(const String &text, uint32_t &result, const ArgContext &args = blank_args);
    bool parse(const String &text, double &result, const ArgContext &args = blank_args);

  private:
    int _digits;
};

/// The text as written, quotes and all.
struct AnyArg {
    static bool parse(const String &text, String &result, const ArgContext & = blank_args) {
        result = text;
        return true;
    }
    static bool parse(const String &text, Vector<String> &result, const ArgContext & = blank_args) {
        result.push_back(text);
        return true;
    }
};

/// One word or quoted string, unquoted.
struct StringArg {
    static bool parse(const String &text, String &result, const ArgContext &args = blank_args);
};

/// A string of printable ASCII with no space, quote, backslash or comma.
struct WordArg {
    static bool parse(const String &text, String &result, const ArgContext &args = blank_args);
};

/// A string that is not empty, with `~` and `~user` expanded.
struct FilenameArg {
    static bool parse(const String &text, String &result, const ArgContext &args = blank_args);
};

struct ElementArg {
    static bool parse(const String &text, Element *&result, const ArgContext &args);
};

template <typename T>
struct DefaultArg : IntArg {
    static_assert(std::is_integral_v<T>, "this type has no default parser");
};
template <>
struct DefaultArg<bool> : BoolArg {};
template <>
struct DefaultArg<double> : DoubleArg {};
template <>
struct DefaultArg<String> : StringArg {};
template <>
struct DefaultArg<Element *> : ElementArg {};
template <>
struct DefaultArg<Timestamp> {
    static bool parse(const String &text, Timestamp &result, const ArgContext & = blank_args) {
        return cp_time(text, &result);
    }
};
