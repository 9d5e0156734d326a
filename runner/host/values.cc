#include <click/timestamp.hh>
#include <cctype>
#include <cstdio>
#include <ctime>

namespace {

String map_bytes(const String &text, int (*change)(int)) {
    String result;
    for (const unsigned char byte : text)
        result += static_cast<char>(change(byte));
    return result;
}

Timestamp read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return Timestamp::make_nsec(time.tv_sec * Timestamp::nsec_per_sec + time.tv_nsec);
}

} // namespace

String::String(double value) {
    char text[32];
    _text.assign(text, snprintf(text, sizeof text, "%.12g", value));
}

String String::substring(int position, int length) const {
    const int64_t size = this->length();
    const int64_t start = position < 0 ? position + size : position;
    const int64_t first = std::max<int64_t>(start, 0);
    const int64_t last = std::min(length < 0 ? size + length : start + length, size);
    return first < last ? String(data() + first, data() + last) : String();
}

String String::trim_space() const {
    return substring(0, index(_text.find_last_not_of(" \t\n\v\f\r")) + 1);
}

String String::lower() const {
    return map_bytes(*this, tolower);
}
String String::upper() const {
    return map_bytes(*this, toupper);
}

Timestamp Timestamp::now() {
    return read_clock(CLOCK_REALTIME);
}
Timestamp Timestamp::now_steady() {
    return read_clock(CLOCK_MONOTONIC);
}
