#pragma once
#include <click/string.hh>

/// Takes the messages of one step, such as an element's `configure`, and counts its errors.
/// Formats are printf's.
class ErrorHandler {
  public:
    virtual ~ErrorHandler() = default;
    static ErrorHandler *default_handler();
    static ErrorHandler *silent_handler();

    /// Both return `-EINVAL`.
    int error(const char *format, ...) __attribute__((format(printf, 2, 3)));
    int warning(const char *format, ...) __attribute__((format(printf, 2, 3)));
    void message(const char *format, ...) __attribute__((format(printf, 2, 3)));

    int nerrors() const { return _nerrors; }

  private:
    friend class runner::Reporter;
    enum class Level : uint8_t { message, warning, error };
    virtual void print(Level, const String &) {}

    int _nerrors = 0;
};
