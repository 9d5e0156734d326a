#pragma once
#include <click/config.h>
#include <string>

/// A string of bytes. Positions are `int`, and -1 means "not found".
class String {
  public:
    String() = default;
    String(const char *text) : _text(text ? text : "") {}
    String(const char *text, int length) : _text(text, length < 0 ? strlen(text) : length) {}
    String(const char *first, const char *last) : _text(first, last) {}
    explicit String(bool value) : _text(value ? "true" : "false") {}
    explicit String(char value) : _text(1, value) {}
    explicit String(unsigned char value) : _text(1, static_cast<char>(value)) {}
    explicit String(int value) : _text(std::to_string(value)) {}
    explicit String(unsigned value) : _text(std::to_string(value)) {}
    explicit String(long value) : _text(std::to_string(value)) {}
    explicit String(unsigned long value) : _text(std::to_string(value)) {}
    explicit String(long long value) : _text(std::to_string(value)) {}
    explicit String(unsigned long long value) : _text(std::to_string(value)) {}
    explicit String(double value);

    const char *data() const { return _text.data(); }
    const char *c_str() const { return _text.c_str(); }
    int length() const { return static_cast<int>(_text.size()); }
    bool empty() const { return _text.empty(); }
    explicit operator bool() const { return !empty(); }

    const char *begin() const { return data(); }
    const char *end() const { return data() + length(); }
    char operator[](int position) const { return _text[position]; }
    char front() const { return _text.front(); }
    char back() const { return _text.back(); }

    /// A negative position counts from the end; a negative length leaves off that many bytes.
    String substring(int position, int length) const;
    String substring(int position) const { return substring(position, length()); }
    /// Removes white space from the end only.
    String trim_space() const;
    String lower() const;
    String upper() const;

    bool equals(const String &other) const { return _text == other._text; }
    int compare(const String &other) const { return _text.compare(other._text); }
    bool starts_with(const String &prefix) const { return _text.rfind(prefix._text, 0) == 0; }
    int find_left(char byte, int start = 0) const { return index(_text.find(byte, start)); }
    int find_left(const String &part, int start = 0) const {
        return index(_text.find(part._text, start));
    }
    int find_right(char byte, int start = INT32_MAX) const {
        return index(_text.rfind(byte, start));
    }

    String &operator+=(const String &other) {
        _text += other._text;
        return *this;
    }
    String &operator+=(char byte) {
        _text += byte;
        return *this;
    }

  private:
    static int index(size_t at) { return at == std::string::npos ? -1 : static_cast<int>(at); }

    std::string _text;
};

inline bool operator==(const String &a, const String &b) {
    return a.equals(b);
}
inline bool operator!=(const String &a, const String &b) {
    return !a.equals(b);
}
inline bool operator<(const String &a, const String &b) {
    return a.compare(b) < 0;
}
inline String operator+(String a, const String &b) {
    a += b;
    return a;
}
inline String operator+(String a, char b) {
    a += b;
    return a;
}
